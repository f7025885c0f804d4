// Finds the kubeconfig as kubectl does. client-node's own loader falls back to localhost:8080,
// refuses duplicate names across files, and can quote credentials in its errors.
import { existsSync, readFileSync } from 'node:fs';
import type { OutgoingHttpHeaders } from 'node:http';
import { isIPv6 } from 'node:net';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { type Cluster, newClusters, newUsers, type User } from '@kubernetes/client-node/dist/config_types.js';
import { load, YAMLException } from 'js-yaml';
import { messageOf, UserError } from '../../runtime/errors.ts';
import { type ImpersonationFlags, impersonationHeaders } from './impersonation.ts';
import { proxyFor } from './proxy.ts';

export interface ClusterFlags extends ImpersonationFlags {
  readonly kubeconfig?: string | undefined;
  readonly context?: string | undefined;
}

type Entry = Record<string, unknown>;

/** One context, with absolute paths. */
export interface Context {
  readonly server: URL;
  readonly cluster: Cluster;
  readonly user: User;
  readonly namespace: string;
  readonly tokenFile: string | undefined;
  readonly proxy: URL | undefined;
  readonly impersonation: OutgoingHttpHeaders;
  readonly disableCompression: boolean;
  /** What the cluster's entry holds for an exec plugin. */
  readonly pluginConfig: unknown;
}

/** A context as the kubeconfig spells it. */
interface Entries {
  readonly cluster: Entry;
  readonly user: Entry;
  readonly namespace: string;
}

interface ConfigFile {
  readonly folder: string;
  readonly content: Entry;
}

const SERVICE_ACCOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';
const PLUGIN_EXTENSION = 'client.authentication.k8s.io/exec';
const PATH_FIELDS = ['certificate-authority', 'client-certificate', 'client-key', 'tokenFile'];

export function findContext(
  flags: ClusterFlags,
  env = process.env,
  serviceAccount = SERVICE_ACCOUNT,
): Context {
  const { cluster, user: given, namespace } = findEntries(flags, env, serviceAccount);
  const server = new URL(String(cluster['server']));
  // Like kubectl, the client sends no credentials in clear, and runs no plugin to get any.
  const user = server.protocol === 'https:' ? given : {};
  const { tokenFile = user['token-file'] } = user;
  const [parsed] = newClusters([{ name: 'cluster', cluster }]) as [Cluster];
  return {
    server,
    cluster: parsed,
    user: newUsers([{ name: 'user', user: { ...user, 'token-file': undefined, as: undefined } }])[0] as User,
    namespace,
    tokenFile: typeof tokenFile === 'string' && tokenFile !== '' ? tokenFile : undefined,
    proxy: proxyFor(server, parsed.proxyUrl, env),
    impersonation: impersonationHeaders(given, flags),
    disableCompression: cluster['disable-compression'] === true,
    pluginConfig: entriesIn(cluster['extensions']).find(({ name }) => name === PLUGIN_EXTENSION)?.[
      'extension'
    ],
  };
}

function findEntries(flags: ClusterFlags, env: NodeJS.ProcessEnv, serviceAccount: string): Entries {
  const listed = env['KUBECONFIG']?.split(delimiter).filter(Boolean) ?? [];
  const named = flags.kubeconfig ? [flags.kubeconfig] : listed;
  const candidates = named.length > 0 ? named : [join(env['HOME'] ?? homedir(), '.kube', 'config')];
  const files = candidates.filter((path) => existsSync(path)).map(readConfigFile);
  if (files.length > 0) return pickContext(files, flags.context);
  if (named.length > 0) throw new UserError(`kubeconfig ${named.join(', ')} does not exist`);
  const host = env['KUBERNETES_SERVICE_HOST'];
  if (host && !flags.context) return inCluster(host, env['KUBERNETES_SERVICE_PORT'] ?? '443', serviceAccount);
  throw new UserError('no kubeconfig: pass --kubeconfig, set KUBECONFIG, or create ~/.kube/config');
}

function readText(path: string): string {
  try {
    return legacyHookDecode(readFileSync(path));
  } catch (error) {
    throw new UserError(`cannot read ${path}: ${messageOf(error)}`);
  }
}

function isEntry(value: unknown): value is Entry {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

function entriesIn(list: unknown): Entry[] {
  return Array.isArray(list) ? list.filter(isEntry) : [];
}

function readConfigFile(path: string): ConfigFile {
  let content: unknown;
  try {
    content = load(readText(path), { json: true }) ?? {};
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    throw new UserError(`kubeconfig ${path} is not valid YAML at line ${(error.mark?.line ?? 0) + 1}`);
  }
  if (!isEntry(content)) throw new UserError(`${path} is not a kubeconfig`);
  return { folder: dirname(resolve(path)), content };
}

/** The first file that has a name wins. */
function entriesOf(files: readonly ConfigFile[], kind: 'context' | 'cluster' | 'user'): Map<unknown, Entry> {
  const entries = new Map<unknown, Entry>();
  for (const { folder, content } of files) {
    for (const item of entriesIn(content[`${kind}s`])) {
      const entry = item[kind];
      if (!entries.has(item['name']))
        entries.set(item['name'], absolutePaths(isEntry(entry) ? entry : {}, folder));
    }
  }
  return entries;
}

function absolutePaths(entry: Entry, folder: string): Entry {
  for (const field of PATH_FIELDS) {
    const path = entry[field];
    if (typeof path === 'string' && path !== '') entry[field] = resolve(folder, path);
  }
  const { exec } = entry;
  if (isEntry(exec) && typeof exec['command'] === 'string' && exec['command'].includes('/')) {
    exec['command'] = resolve(folder, exec['command']);
  }
  return entry;
}

function pickContext(files: readonly ConfigFile[], requested: string | undefined): Entries {
  const name = requested ?? files.map(({ content }) => content['current-context']).find(Boolean);
  if (!name) throw new UserError('the kubeconfig has no current context: pass --context');
  const find = (kind: 'context' | 'cluster' | 'user', wanted: unknown): Entry => {
    const entries = entriesOf(files, kind);
    const entry = entries.get(wanted);
    if (entry) return entry;
    const known = [...entries.keys()].join(', ') || 'none';
    throw new UserError(`the kubeconfig has no ${kind} ${JSON.stringify(wanted)} (it has: ${known})`);
  };
  const context = find('context', name);
  const cluster = find('cluster', context['cluster']);
  const server = String(cluster['server']);
  if (!/^https?:/.test(server) || !URL.canParse(server)) {
    throw new UserError(
      `cluster ${JSON.stringify(context['cluster'])} in the kubeconfig has no valid server URL`,
    );
  }
  const { namespace } = context;
  const user = context['user'] ? find('user', context['user']) : {};
  return {
    cluster,
    user,
    namespace: typeof namespace === 'string' && namespace !== '' ? namespace : 'default',
  };
}

function inCluster(host: string, port: string, folder: string): Entries {
  const server = `https://${isIPv6(host) ? `[${host}]` : host}:${port}`;
  return {
    cluster: { server, 'certificate-authority': join(folder, 'ca.crt') },
    user: { tokenFile: join(folder, 'token') },
    namespace: readText(join(folder, 'namespace')).trim(),
  };
}
