import { readFile } from 'node:fs/promises';
import type { Agent, OutgoingHttpHeaders } from 'node:http';
import type { RequestOptions } from 'node:https';
import type { User } from '@kubernetes/client-node';
import { AzureAuth } from '@kubernetes/client-node/dist/azure_auth.js';
import { FileAuth } from '@kubernetes/client-node/dist/file_auth.js';
import { GoogleCloudPlatformAuth } from '@kubernetes/client-node/dist/gcp_auth.js';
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
  #fromPlugin: ExecCredential | undefined;
  /** Shared by concurrent requests, so that an exec plugin runs once for all of them. */
  #loading: Promise<Access> | undefined;
  #current: { access: Access; tls: string; refreshAt: number; wasRejected: boolean } | undefined;

  constructor(context: Context, supervision?: PluginSupervision) {
    this.#context = context;
    this.#supervision = supervision;
  }

  /** Credentials that the server has not rejected stay in use during a refresh, so a slow plugin delays no request. */
  async access(): Promise<Access> {
    const current = this.#current;
    if (!current || current.wasRejected) return this.#reload();
    if (performance.now() >= current.refreshAt && !this.#loading)
      this.#reload().catch(() => (current.refreshAt = performance.now() + RETRY_MS));
    return current.access;
  }

  /** To be called after a 401, so that the next request loads new credentials. */
  discard(rejected: Access): void {
    if (this.#current?.access !== rejected) return;
    this.#current.wasRejected = true;
    this.#fromPlugin = undefined;
  }

  close(): void {
    this.#current?.access.agent.destroy();
  }

  #reload(): Promise<Access> {
    return (this.#loading ??= this.#load().finally(() => (this.#loading = undefined)));
  }

  async #load(): Promise<Access> {
    let options: RequestOptions;
    let headers: OutgoingHttpHeaders;
    try {
      [options, headers] = await Promise.all([tlsOptionsOf(this.#context), authorizationOf(this.#context)]);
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

  /** The agent is reused for as long as the certificates stay the same. */
  async #agentFor(tls: string, options: RequestOptions): Promise<Agent> {
    const previous = this.#current;
    if (previous?.tls === tls) return previous.access.agent;
    try {
      const agent = await createAgent(this.#context, options);
      if (previous) retire(previous.access.agent);
      return agent;
    } catch (error) {
      // Node's message is safe to show, because it names the fault and does not quote the key.
      throw new UserError(`cannot use the credentials: ${messageOf(error)}`);
    }
  }
}

async function tlsOptionsOf({ cluster, user }: Context): Promise<RequestOptions> {
  const pem = async (file?: string, base64?: string): Promise<Buffer | undefined> =>
    file ? readFile(file) : base64 ? Buffer.from(base64, 'base64') : undefined;
  return {
    ca: await pem(cluster.caFile, cluster.caData),
    cert: await pem(user.certFile, user.certData),
    key: await pem(user.keyFile, user.keyData),
    servername: cluster.tlsServerName,
    rejectUnauthorized: !cluster.skipTLSVerify,
  };
}

/** The Authorization header. Of the credentials below, a later one overrides an earlier one. */
async function authorizationOf({ user: given, tokenFile }: Context): Promise<OutgoingHttpHeaders> {
  const [user, headers]: [User, OutgoingHttpHeaders] = [withIdToken(given), {}];
  const provider = [new AzureAuth(), new GoogleCloudPlatformAuth(), new FileAuth()].find((one) =>
    one.isAuthProvider(user),
  );
  await provider?.applyAuthentication(user, { headers });
  if (user.token) headers['Authorization'] = `Bearer ${user.token}`;
  if (user.username)
    headers['Authorization'] = `Basic ${Buffer.from(`${user.username}:${user.password}`).toString('base64')}`;
  if (tokenFile) headers['Authorization'] = `Bearer ${(await readFile(tokenFile, 'utf8')).trim()}`;
  return headers;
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
