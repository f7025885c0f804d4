import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { vi } from 'vitest';
import { runCommand } from '../../src/cli/program.ts';
import { asList } from './manifests.ts';

/** Runs a command line in this process. Only one may run at a time, because it takes over the output and exit code. */
export async function inProcess(...words: string[]) {
  const output = { stdout: '', stderr: '' };
  const spies = (['stdout', 'stderr'] as const).map((name) =>
    vi.spyOn(process[name], 'write').mockImplementation((text) => ((output[name] += text), true)),
  );
  try {
    const code = (await runCommand(words)) ? (process.exitCode ?? 0) : 2;
    return {
      code,
      ...output,
      get json() {
        return JSON.parse(output.stdout);
      },
    };
  } finally {
    process.exitCode = undefined;
    for (const spy of spies) spy.mockRestore();
  }
}

/** Runs a command on a file that holds these objects, or this text. */
export async function onFiles(objects: object[] | string, ...words: string[]) {
  const folder = mkdtempSync(join(tmpdir(), 'endpointer-'));
  const file = join(folder, 'input.yaml');
  writeFileSync(file, typeof objects === 'string' ? objects : asList(objects));
  return inProcess(...words, '-f', file).finally(() => rmSync(folder, { recursive: true }));
}
