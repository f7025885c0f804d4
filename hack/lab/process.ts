import { type ChildProcess, spawn, type SpawnOptions } from 'node:child_process';
import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';

export { sleep };

const running = new Set<ChildProcess>();
process.on('exit', () => running.forEach((child) => child.kill('SIGKILL')));

/** Lets Ctrl-C run the exit handlers, which end the children and remove their folders. */
export function cleanUpOnSignals() {
  process.on('SIGHUP', () => process.exit(129));
  process.on('SIGINT', () => process.exit(130));
  process.on('SIGTERM', () => process.exit(143));
}

/** A child process that does not outlive this one. */
export class Process {
  stdout = '';
  stderr = '';
  readonly child: ChildProcess;
  readonly exited: Promise<number | null>;

  constructor(file: string, args: string[], options: SpawnOptions = {}) {
    this.child = spawn(file, args, options);
    running.add(this.child);
    this.child.stdin?.on('error', () => undefined);
    this.child.stdout?.setEncoding('utf8').on('data', (text) => (this.stdout += text));
    this.child.stderr?.setEncoding('utf8').on('data', (text) => (this.stderr += text));
    this.exited = once(this.child, 'close')
      .then(([code]) => code)
      .finally(() => running.delete(this.child));
  }

  get hasExited() {
    return this.child.exitCode !== null || this.child.signalCode !== null;
  }

  stop(signal: NodeJS.Signals = 'SIGKILL') {
    this.child.kill(signal);
    return this.exited;
  }
}

export interface RunOptions extends SpawnOptions {
  input?: string | Buffer;
}

export async function run(file: string, args: string[], { input, ...options }: RunOptions = {}) {
  const child = new Process(file, args, options);
  child.child.stdin?.end(input);
  const code = await child.exited;
  return { code, stdout: child.stdout, stderr: child.stderr };
}

/** Its standard output. Throws unless it succeeds. */
export async function succeed(file: string, args: string[], options?: RunOptions) {
  const { code, stdout, stderr } = await run(file, args, options);
  if (code !== 0) throw new Error(`${[file, ...args].join(' ')} exited with ${code}:\n${stderr}${stdout}`);
  return stdout;
}

/** For a child that cleans up after itself: a signal to this process is passed on, and the child is awaited. */
export async function runToItsEnd(file: string, args: string[]) {
  const child = new Process(file, args, { stdio: 'inherit' });
  const signals = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
  const passOn = (signal: NodeJS.Signals) => child.child.kill(signal);
  for (const signal of signals) process.on(signal, passOn);
  const code = await child.exited;
  for (const signal of signals) process.off(signal, passOn);
  return code ?? 1;
}

/**
 * Retries until the check neither throws nor returns false. By default the pauses grow with the time waited, so that
 * many waiting tests do not take the cores from what they wait for.
 */
export async function eventually<T>(
  check: () => T | Promise<T>,
  timeoutMs = 30_000,
  everyMs?: number,
): Promise<T> {
  const began = performance.now();
  const waitedMs = () => performance.now() - began;
  for (; ; await sleep(everyMs ?? Math.min(50 + waitedMs() / 4, 500))) {
    try {
      const result = await check();
      if (result === false) throw new Error(`still false after ${timeoutMs} ms: ${check}`);
      return result;
    } catch (error) {
      if (waitedMs() > timeoutMs) throw error;
    }
  }
}

/** Picks below the range of outgoing ports, so that none of those can take it while its server restarts. */
export async function freePort(): Promise<number> {
  const server = createServer().listen(20_000 + Math.floor(Math.random() * 12_000), '127.0.0.1');
  try {
    await once(server, 'listening');
  } catch {
    return freePort();
  }
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

export async function inParallel<T>(items: Iterable<T>, width: number, work: (item: T) => Promise<unknown>) {
  const queue = items[Symbol.iterator]();
  const worker = async () => {
    for (let next = queue.next(); !next.done; next = queue.next()) await work(next.value);
  };
  await Promise.all(Array.from({ length: width }, worker));
}

export const range = (count: number) => Array.from({ length: count }, (_, index) => index);
