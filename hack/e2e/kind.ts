import { spawnSync, type SpawnSyncOptions } from 'node:child_process';
import { cpSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { run, succeed } from '../lab/process.ts';

export const IMAGE = 'localhost/endpointer:e2e';

export const TRAEFIK_IMAGE = 'localhost/traefik:e2e';

/** The default of `explain --image`. With a network, the Nodes pull the official image. */
export const BUSYBOX_IMAGE = 'busybox:1.37';

async function buildImageOf(program: string, tag: string, dockerfile: string) {
  const context = mkdtempSync(join(tmpdir(), 'endpointer-'));
  try {
    cpSync(realpathSync(program), join(context, basename(program)));
    await succeed('docker', ['build', `--tag=${tag}`, '--file=-', context], { input: dockerfile });
  } finally {
    rmSync(context, { recursive: true });
  }
}

/** Traefik needs a dynamic loader. It is built on our image, whose layers the Node has anyway. */
export const buildTraefikImage = (traefik: string) =>
  buildImageOf(traefik, TRAEFIK_IMAGE, `FROM ${IMAGE}\nCOPY traefik /\nENTRYPOINT ["/traefik"]\n`);

export const buildBusyboxImage = (busybox: string) =>
  buildImageOf(
    busybox,
    BUSYBOX_IMAGE,
    'FROM scratch\nCOPY busybox /bin/\nRUN ["/bin/busybox", "--install", "-s", "/bin"]\n',
  );

/** The real Dockerfile, on its own base or on another. */
export async function buildImage(base: string | undefined) {
  await succeed('docker', ['info']).catch(() => {
    throw new Error('kind needs a running Docker engine. Without one, try: npm run e2e -- --offline');
  });
  console.error(`Building ${IMAGE}`);
  await succeed('docker', ['build', '--tag', IMAGE, ...(base ? [`--build-arg=BASE=${base}`] : []), '.']);
}

/** It does not outlive this process. With its own kubeconfig, kind neither reads nor changes the caller's. */
export class KindCluster {
  readonly #program: string;
  readonly #folder = mkdtempSync(join(tmpdir(), 'endpointer-'));
  readonly name = `endpointer-${process.pid}`;
  readonly kubeconfig = join(this.#folder, 'kubeconfig');

  constructor(kind: string) {
    this.#program = kind;
    // Last among the handlers, so that a `kind create` that is under way has been ended.
    process.on('exit', this.delete);
  }

  /** Without an image, from the official one that this version of kind pins. */
  async create(config: string | undefined, nodeImage: string | undefined) {
    const args = ['create', 'cluster', '--retain', '--wait=3m'];
    if (config) args.push(`--config=${config}`);
    if (nodeImage) args.push(`--image=${nodeImage}`);
    await succeed(...this.#kind(...args));
  }

  async load(image: string) {
    await succeed(...this.#kind('load', 'docker-image', image));
  }

  async exportLogs(folder: string) {
    const [kind, args, { env }] = this.#kind('export', 'logs', folder);
    // It complains of an offline node's missing journal, and exports the rest.
    await run(kind, args, { env });
    console.error(`The cluster's logs are in ${folder}/.`);
  }

  readonly delete = () => {
    process.off('exit', this.delete);
    const [kind, args, options] = this.#kind('delete', 'cluster');
    // Out of the terminal's process group, where Ctrl-C would cut it short.
    spawnSync(kind, args, { ...options, detached: true } as SpawnSyncOptions);
    rmSync(this.#folder, { recursive: true, force: true });
  };

  #kind(...args: string[]) {
    const options = { stdio: 'inherit', env: { ...process.env, KUBECONFIG: this.kubeconfig } } as const;
    return [this.#program, [...args, `--name=${this.name}`], options] as const;
  }
}
