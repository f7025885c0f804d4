import { fileURLToPath } from 'node:url';
import { isSealed } from '../e2e/offline/seal.ts';
import type { Json } from './client.ts';
import { IMAGE_NODE_FLAGS } from './image.ts';
import { eventually, Process } from './process.ts';

export const BIN = fileURLToPath(new URL('../../dist/endpointer.mjs', import.meta.url));
const DIAL_LOOPBACK = new URL('dial-loopback.js', import.meta.url);

/** The built `endpointer run`, started as the image starts it. Outside a sealed network, all that it dials is led to loopback. */
export class Controller extends Process {
  constructor(kubeconfig: string, args: string[], nodeArgs: string[] = [], bin = BIN) {
    super(
      process.execPath,
      [
        ...(isSealed() ? [] : [`--import=${DIAL_LOOPBACK}`]),
        ...IMAGE_NODE_FLAGS,
        ...nodeArgs,
        bin,
        'run',
        '--kubeconfig',
        kubeconfig,
        '--listen',
        '127.0.0.1:0',
        ...args,
      ],
      // Node would read the machine's extra certificates at each start, which the image does not do.
      { env: { ...process.env, MALLOC_ARENA_MAX: '1', NODE_EXTRA_CA_CERTS: '' } },
    );
  }

  get logs(): Json[] {
    return this.stderr
      .split('\n')
      .slice(0, -1)
      .filter((line) => line.startsWith('{'))
      .map((line) => JSON.parse(line));
  }

  get isLeading() {
    const lastLogged = (start: string) => this.stderr.lastIndexOf(`"message":"${start}`);
    const ended = Math.max(lastLogged('lost the Lease'), lastLogged('giving up'));
    return !this.hasExited && lastLogged('leading') > ended;
  }

  /** Waits for a log line. */
  logged(start: string, timeoutMs?: number): Promise<Json> {
    return eventually(
      () => {
        const line = this.logs.find(({ message }) => message.startsWith(start));
        if (!line) throw new Error(`"${start}" was not logged:\n${this.stderr.slice(-3000)}`);
        return line;
      },
      timeoutMs,
      20,
    );
  }

  async fetch(path: string) {
    return fetch(`http://${(await this.logged('starting')).listen}${path}`);
  }

  /** The sum over the series that start so, such as `workqueue_depth` or `name{label="value"`. */
  async metric(start: string) {
    const text = await (await this.fetch('/metrics')).text();
    if (!text.includes(`# TYPE ${start.replace(/(_count|_sum)?({.*)?$/, '')}`))
      throw new Error(`there is no metric ${start}`);
    const series = text
      .split('\n')
      .filter((line) => line.startsWith(start) && /^[{ ,}]/.test(line.slice(start.length)));
    return series.reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
  }

  /** Waits until it leads and has nothing left to do. */
  async idle() {
    await eventually(
      async () => this.isLeading && (await this.metric('endpointer_oldest_unsynced_seconds')) === 0,
      60_000,
    );
  }
}
