import { readFile } from 'node:fs/promises';
import type { Agent, OutgoingHttpHeaders } from 'node:http';
import type { RequestOptions } from 'node:https';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { messageOf, UserError } from '../../runtime/errors.ts';
import { createAgent, retire } from './agent.ts';
import {
  type ExecConfig,
  type ExecCredential,
  type PluginSupervision,
  runExecPlugin,
} from './exec-plugin.ts';
import type { Context } from './kubeconfig.ts';
import { withIdToken } from './oidc.ts';

export interface Access {
  readonly agent: Agent;
  readonly headers: OutgoingHttpHeaders;
}

/** How soon a rotated token or certificate is picked up, unless a 401 says so sooner. */
const REFRESH_MS = 60_000;
const RETRY_MS = 5_000;

/** Turns a context into headers and a pool of connections, and keeps them fresh. */
export class Credentials {
  readonly #context: Context;
  readonly #supervision: PluginSupervision | undefined;
  #config: KubeConfig | undefined;
  #fromPlugin: ExecCredential | undefined;
  /** Shared by concurrent requests, so that an exec plugin runs once for all of them. */
  #loading: Promise<Access> | undefined;
  #current: { access: Access; tls: string; refreshAt: number; wasRejected: boolean } | undefined;

  constructor(context: Context, supervision?: PluginSupervision) {
    this.#context = context;
    this.#supervision = supervision;
  }

  /** What the server has not rejected stays in use during a refresh, so a slow plugin holds up nothing. */
  async access(): Promise<Access> {
    const current = this.#current;
    if (!current || current.wasRejected) return this.#reload();
    if (performance.now() >= current.refreshAt && !this.#loading)
      this.#reload().catch(() => (current.refreshAt = performance.now() + RETRY_MS));
    return current.access;
  }

  /** After a 401. A new KubeConfig is the only way to empty client-node's token cache. */
  discard(rejected: Access): void {
    if (this.#current?.access !== rejected) return;
    this.#current.wasRejected = true;
    this.#config = this.#fromPlugin = undefined;
  }

  close(): void {
    this.#current?.access.agent.destroy();
  }

  #reload(): Promise<Access> {
    return (this.#loading ??= this.#load().finally(() => (this.#loading = undefined)));
  }

  async #load(): Promise<Access> {
    const options: RequestOptions = {};
    const { tokenFile } = this.#context;
    let headers: OutgoingHttpHeaders;
    try {
      await (this.#config ??= clientConfig(this.#context)).applyToHTTPSOptions(options);
      headers = { ...(options.headers as OutgoingHttpHeaders) };
      if (options.auth) headers['Authorization'] = `Basic ${Buffer.from(options.auth).toString('base64')}`;
      if (tokenFile) headers['Authorization'] = `Bearer ${(await readFile(tokenFile, 'utf8')).trim()}`;
      // As in kubectl, any other credential keeps the plugin from running.
      if (!headers['Authorization'] && !options.cert) {
        const {
          token,
          clientCertificateData: cert,
          clientKeyData: key,
        } = await this.#pluginCredential(options);
        if (cert) Object.assign(options, { cert, key });
        if (token) headers['Authorization'] = `Bearer ${token}`;
      }
    } catch (error) {
      // A JSON error would quote what an auth provider printed, which is the credential.
      const cause = error instanceof SyntaxError ? 'the auth provider gave no valid JSON' : messageOf(error);
      throw new UserError(`cannot get credentials: ${cause.trim() || 'the auth provider failed'}`);
    }
    const tls = JSON.stringify([options.ca, options.cert, options.key]);
    const access = { agent: await this.#agentFor(tls, options), headers };
    this.#current = { access, tls, refreshAt: performance.now() + REFRESH_MS, wasRejected: false };
    return access;
  }

  /** The plugin runs again only if its last answer was rejected, or would expire before the next refresh. */
  async #pluginCredential(tls: RequestOptions): Promise<ExecCredential> {
    const exec = this.#context.user.exec as ExecConfig | undefined;
    if (!exec) return {};
    const last = this.#fromPlugin;
    const expiresSoon = Date.parse(last?.expirationTimestamp ?? '') < Date.now() + 2 * REFRESH_MS;
    if (last && !expiresSoon) return last;
    return (this.#fromPlugin = await runExecPlugin(exec, clusterInfo(this.#context, tls), this.#supervision));
  }

  /** One is kept for as long as the certificates stay. */
  async #agentFor(tls: string, options: RequestOptions): Promise<Agent> {
    const previous = this.#current;
    if (previous?.tls === tls) return previous.access.agent;
    try {
      const agent = await createAgent(this.#context, options);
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
  config.loadFromClusterAndUser(cluster, withIdToken({ ...user, exec: undefined }));
  return config;
}

/** The `spec.cluster` of an ExecCredential. */
function clusterInfo(
  { cluster, proxy, disableCompression, pluginConfig }: Context,
  { ca }: RequestOptions,
): object {
  return {
    server: cluster.server,
    'tls-server-name': cluster.tlsServerName,
    'insecure-skip-tls-verify': cluster.skipTLSVerify || undefined,
    'certificate-authority-data': (ca as Buffer | undefined)?.toString('base64'),
    'proxy-url': proxy?.href.replace(/\/$/, ''),
    'disable-compression': disableCompression || undefined,
    config: pluginConfig ?? null,
  };
}
