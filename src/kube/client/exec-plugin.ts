import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';

/** The `exec` of a kubeconfig's user. */
export interface ExecConfig {
  readonly apiVersion?: string;
  readonly command?: string;
  readonly args?: readonly string[] | null;
  readonly env?: readonly { readonly name: string; readonly value: string }[] | null;
}

/** The `status` of an ExecCredential. */
export interface ExecCredential {
  readonly token?: string;
  readonly clientCertificateData?: string;
  readonly clientKeyData?: string;
  readonly expirationTimestamp?: string;
}

/** For a process that nobody waits on. A person may be logging in, so their plugin has no limit. */
export interface PluginLimit {
  readonly timeoutMs: number;
  readonly cancelled: AbortSignal;
}

/** Runs a credential plugin once. client-node's own runner cannot be stopped. No error quotes the output. */
export async function runExecPlugin(config: ExecConfig, limit?: PluginLimit): Promise<ExecCredential> {
  const { apiVersion, command, args, env } = config;
  if (!command) throw new Error('the exec plugin has no command');
  limit?.cancelled.throwIfAborted();
  const child = spawn(command, args ?? [], {
    env: {
      ...process.env,
      ...Object.fromEntries((env ?? []).map(({ name, value }) => [name, value])),
      // Plugins read it to learn which version of ExecCredential to print.
      KUBERNETES_EXEC_INFO: JSON.stringify({
        apiVersion,
        kind: 'ExecCredential',
        spec: { interactive: false },
      }),
    },
    stdio: ['ignore', 'pipe', 'pipe'],
    // A process group of its own, so that what a script has started ends with it.
    detached: limit !== undefined,
  });
  const end = (why: string): void => {
    try {
      if (child.pid) process.kill(-child.pid, 'SIGKILL');
    } catch {
      // It has gone, and something that it started holds its output open.
    }
    child.stdout.destroy(new Error(`the exec plugin ${why}`));
    child.stderr.destroy();
  };
  const cancel = (): void => end('was cancelled');
  const timer =
    limit && setTimeout(end, limit.timeoutMs, `did not finish within ${limit.timeoutMs / 1000} s`);
  limit?.cancelled.addEventListener('abort', cancel);
  try {
    const [output, complaint] = await Promise.all([
      text(child.stdout),
      text(child.stderr),
      once(child, 'close'),
    ]);
    if (child.exitCode !== 0) throw new Error(complaint.trim() || 'the exec plugin failed');
    return credentialIn(output);
  } finally {
    clearTimeout(timer);
    limit?.cancelled.removeEventListener('abort', cancel);
  }
}

function credentialIn(output: string): ExecCredential {
  let status: ExecCredential | undefined;
  try {
    status = (JSON.parse(output) as { status?: ExecCredential } | null)?.status;
  } catch {
    throw new Error('the exec plugin printed no valid JSON');
  }
  if (!status?.token && !status?.clientCertificateData)
    throw new Error('the exec plugin printed neither a token nor a certificate');
  return status;
}
