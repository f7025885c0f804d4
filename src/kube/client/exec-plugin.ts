import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { isatty } from 'node:tty';

/** The `exec` of a kubeconfig's user. */
export interface ExecConfig {
  readonly apiVersion?: string;
  readonly command?: string;
  readonly args?: readonly string[] | null;
  readonly env?: readonly { readonly name: string; readonly value: string }[] | null;
  readonly interactiveMode?: string;
  readonly provideClusterInfo?: boolean;
  readonly installHint?: string;
}

/** The `status` of an ExecCredential. */
export interface ExecCredential {
  readonly token?: string;
  readonly clientCertificateData?: string;
  readonly clientKeyData?: string;
  readonly expirationTimestamp?: string;
}

/** The limits on a plugin when the process runs unattended. */
export interface PluginSupervision {
  /** The timeout does not apply to a plugin that has the terminal, because a person may be logging in. */
  readonly timeoutMs: number;
  readonly cancelled: AbortSignal;
  /** Takes each line of the plugin's standard error. */
  readonly log: (line: string) => void;
}

/**
 * Runs a credential plugin once, as kubectl does. client-node's own runner cannot be stopped, and hides
 * prompts. No error quotes the plugin's standard output.
 */
export async function runExecPlugin(
  config: ExecConfig,
  cluster: object,
  supervision?: PluginSupervision,
): Promise<ExecCredential> {
  const { apiVersion, command, args, env, provideClusterInfo } = config;
  if (!command) throw new Error('the exec plugin has no command');
  supervision?.cancelled.throwIfAborted();
  const interactive = isInteractive(config);
  const unattended = interactive ? undefined : supervision;
  const spec = { interactive, ...(provideClusterInfo && { cluster }) };
  const child = spawn(command, args ?? [], {
    env: {
      ...process.env,
      ...Object.fromEntries((env ?? []).map(({ name, value }) => [name, value])),
      KUBERNETES_EXEC_INFO: JSON.stringify({ apiVersion, kind: 'ExecCredential', spec }),
    },
    stdio: [interactive ? 'inherit' : 'ignore', 'pipe', unattended ? 'pipe' : 'inherit'],
    // The plugin gets a process group of its own, so that killing it also ends whatever it has started.
    detached: unattended !== undefined,
  });
  const stdout = child.stdout as Readable;
  if (unattended) createInterface(child.stderr as Readable).on('line', unattended.log);
  const end = (why: string): void => {
    try {
      if (child.pid) process.kill(unattended ? -child.pid : child.pid, 'SIGKILL');
    } catch {
      // The plugin has exited already, and a process that it started is holding its output open.
    }
    stdout.destroy(new Error(`the exec plugin ${why}`));
    child.stderr?.destroy();
  };
  const cancel = (): void => end('was cancelled');
  const timer =
    unattended &&
    setTimeout(end, unattended.timeoutMs, `did not finish within ${unattended.timeoutMs / 1000} s`);
  supervision?.cancelled.addEventListener('abort', cancel);
  try {
    const [output] = await Promise.all([text(stdout), once(child, 'close')]);
    if (child.exitCode === 0) return credentialIn(output);
    throw new Error(
      `the exec plugin ${command} ended with ${child.signalCode ?? `exit code ${child.exitCode}`}`,
    );
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ENOENT') throw error;
    const remedy = config.installHint ?? 'Install it, or put it on your PATH.';
    throw new Error(`the exec plugin ${command} was not found. ${remedy}`, { cause: error });
  } finally {
    clearTimeout(timer);
    supervision?.cancelled.removeEventListener('abort', cancel);
  }
}

function isInteractive({ interactiveMode: mode }: ExecConfig): boolean {
  if (mode === 'Never') return false;
  if (mode && mode !== 'IfAvailable' && mode !== 'Always')
    throw new Error(`the exec plugin's interactiveMode is "${mode}", and not Never, IfAvailable or Always`);
  if (mode === 'Always' && !isatty(0))
    throw new Error("the exec plugin's interactiveMode is Always, and standard input is not a terminal");
  return isatty(0);
}

function credentialIn(output: string): ExecCredential {
  let status: ExecCredential | undefined;
  try {
    status = (JSON.parse(output) as { status?: ExecCredential } | null)?.status;
  } catch {
    throw new Error('the exec plugin printed no valid JSON');
  }
  if (!status) throw new Error('the exec plugin printed an ExecCredential without a status');
  if (!status.clientCertificateData !== !status.clientKeyData)
    throw new Error('the exec plugin printed a certificate or a key, and not both');
  if (!status.token && !status.clientCertificateData)
    throw new Error('the exec plugin printed neither a token nor a certificate');
  return status;
}
