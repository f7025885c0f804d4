import { chmodSync, cpSync, mkdtempSync, readFileSync } from 'node:fs';
import { eventually, Process, succeed } from '../lab/process.ts';
import { ROOT } from './sealed.ts';

/** The user that endpointer logs in as. It has only the rights that docs/guides/databases.md names. */
export const USER = 'endpointer';
export const PASSWORD = 'pa55 "wörd\'';

export interface Certificate {
  certificate: string;
  key: string;
}

/** The arguments of chroot that run a program of the Debian system, as a user that every server accepts. */
export const inDebian = (...command: string[]) => ['--userspec=postgres:postgres', ROOT, ...command];
const DEBIAN_ENV = { PATH: '/usr/lib/postgresql/17/bin:/usr/sbin:/usr/bin', LANG: 'C.UTF-8' };
export const runInDebian = (...command: string[]) =>
  succeed('chroot', inDebian(...command), { env: DEBIAN_ENV });

/** One database server, at an address of its own. Its files outlast a kill. */
export abstract class Server {
  readonly ip: string;
  readonly folder = mkdtempSync('/run/server-');
  readonly tls: Certificate | undefined;
  process: Process | undefined;

  constructor(ip: string, tls?: Certificate) {
    this.ip = ip;
    this.tls = tls && { certificate: `${this.folder}/tls.crt`, key: `${this.folder}/tls.key` };
    for (const file of tls ? (['certificate', 'key'] as const) : []) {
      cpSync(tls![file], this.tls![file]);
      chmodSync(this.tls![file], 0o600);
    }
  }

  /** Makes the server's files, and starts it: as a replica if a primary is given. */
  async create(primary?: this) {
    await succeed('chroot', [ROOT, 'chown', '-R', 'postgres:postgres', this.folder]);
    await this.initialise(primary);
    await this.start();
    return this;
  }

  /** It comes back in the role that its files say. */
  async start() {
    const [file, args] = await this.command();
    const started = (this.process = new Process(file, args, { env: DEBIAN_ENV }));
    await eventually(() => this.ping(), 120_000).catch((cause) => {
      throw new Error(`${this.ip} did not start:\n${started.stdout}${started.stderr}`, { cause });
    });
  }

  /** Signals the server's children too, as the loss of its machine would end or freeze them all. */
  signal(
    signal: NodeJS.Signals,
    root = this.process?.hasExited === false ? this.process.child.pid : undefined,
  ) {
    const familyOf = (pid: number): number[] => {
      try {
        const children = readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').match(/\d+/g) ?? [];
        return [pid, ...children.map(Number).flatMap(familyOf)];
      } catch {
        return [];
      }
    };
    for (const pid of root ? familyOf(root) : []) {
      try {
        process.kill(pid, signal);
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code !== 'ESRCH') throw error;
      }
    }
  }

  async kill() {
    this.signal('SIGKILL');
    await this.process?.exited;
  }

  protected abstract initialise(primary?: this): Promise<unknown>;
  protected abstract command(): Promise<[string, string[]]>;
  protected abstract ping(): Promise<unknown>;
}

/** A server whose role the test decides. */
export interface Replicated extends Server {
  promote(): Promise<unknown>;
  follow(primary: this): Promise<unknown>;
}
