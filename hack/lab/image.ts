import { readFileSync } from 'node:fs';

/** The flags with which the image starts Node. Tests and benchmarks run from the repository's root. */
export const IMAGE_NODE_FLAGS: string[] = JSON.parse(
  /^ENTRYPOINT (.*)/m.exec(readFileSync('Dockerfile', 'utf8'))![1],
).slice(1, -1);
