import { readFile } from 'node:fs/promises';
import type { Agent, OutgoingHttpHeaders } from 'node:http';
import type { RequestOptions } from 'node:https';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { messageOf, UserError } from '../../runtime/errors.ts';
import { createAgent, retire } from './agent.ts';
import type { Context } from './kubeconfig.ts';

export interface Access {
  readonly agent: Agent;
  readonly headers: OutgoingHttpHeaders;
}

/** How soon a rotated token or certificate is picked up, unless a 401 says so sooner. */
const REFRESH_MS = 60_000;

/** Turns a context into headers and a pool of connections, and keeps them fresh. */
export class Credentials {
  readonly #context: Context;
  #config: KubeConfig | undefined;
  /** Shared by concurrent requests, so that an exec plugin runs once for all of them. */
  #loading: Promise<Access> | undefined;
  #current: { access: Access; tls: string; expires: number } | undefined;

  constructor(context: Context) {
    this.#context = context;
  }

  async access(): Promise<Access> {
    if (this.#current && performance.now() < this.#current.expires) return this.#current.access;
    return (this.#loading ??= this.#load().finally(() => (this.#loading = undefined)));
  }

  /** After a 401. A new KubeConfig is the only way to empty client-node's token cache. */
  discard(rejected: Access): void {
    if (this.#current?.access !== rejected) return;
    this.#current.expires = 0;
    this.#config = undefined;
  }

  close(): void {
    this.#current?.access.agent.destroy();
  }

  async #load(): Promise<Access> {
    const options: RequestOptions = {};
    const { tokenFile } = this.#context;
    let headers: OutgoingHttpHeaders;
    try {
      await (this.#config ??= clientConfig(this.#context)).applyToHTTPSOptions(options);
      headers = { ...(options.headers as OutgoingHttpHeaders) };
      if (options.auth) headers['Authorization'] = `Basic ${Buffer.from(options.auth).toString('base64')}`;
      if (tokenFile) {
        headers['Authorization'] = `Bearer ${(await readFile(tokenFile, 'utf8')).trim()}`;
      }
    } catch (error) {
      // A JSON error would quote the plugin's output, which is the credential.
      const cause = error instanceof SyntaxError ? 'the exec plugin printed no valid JSON' : messageOf(error);
      throw new UserError(`cannot get credentials: ${cause.trim() || 'the exec plugin failed'}`);
    }
    const tls = JSON.stringify([options.ca, options.cert, options.key]);
    const access = { agent: await this.#agentFor(tls, options), headers };
    this.#current = { access, tls, expires: performance.now() + REFRESH_MS };
    return access;
  }

  /** One is kept for as long as the certificates stay. */
  async #agentFor(tls: string, options: RequestOptions): Promise<Agent> {
    const previous = this.#current;
    if (previous?.tls === tls) return previous.access.agent;
    try {
      const agent = await createAgent(this.#context.cluster, options);
      if (previous) retire(previous.access.agent);
      return agent;
    } catch (error) {
      // Node's message names the fault and not the key.
      throw new UserError(`cannot use the credentials: ${messageOf(error)}`);
    }
  }
}

function clientConfig({ cluster, user }: Context): KubeConfig {
  const config = new KubeConfig();
  // The proxy is the agent's business.
  config.loadFromClusterAndUser(
    { ...cluster, proxyUrl: undefined },
    { ...user, exec: withExecInfo(user.exec) },
  );
  return config;
}

/** Plugins read KUBERNETES_EXEC_INFO to learn which version of ExecCredential to print. */
function withExecInfo(exec: unknown): unknown {
  if (!exec) return undefined;
  const { apiVersion, env } = exec as { apiVersion?: string; env?: unknown[] | null };
  const value = JSON.stringify({ apiVersion, kind: 'ExecCredential', spec: { interactive: false } });
  return { ...exec, env: [...(env ?? []), { name: 'KUBERNETES_EXEC_INFO', value }] };
}
