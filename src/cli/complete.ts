// Answers the completion scripts, from the commands' own definitions and from the cluster.
import type { Command } from 'commander';
import { namesOf } from '../inventory/names.ts';
import { connect, type ConnectionFlags, type NamespaceFlags } from './connect.ts';
import { print, show } from './output.ts';
import { normalised } from './words.ts';

/** The timeout is short, because the user has pressed Tab and is waiting. */
const TIMEOUT_MS = 3_000;

/** Prints the candidates. `words` end with the one under the cursor, which may be empty. */
export async function complete(program: Command, words: readonly string[]): Promise<void> {
  const current = words.at(-1) ?? '';
  const [name, ...before] = normalised(program, words.slice(0, -1));
  const command = program.commands.find((one) => one.name() === name);
  const [prefix = ''] = /^--?[\w-]+=|^(?:svc|services?)\//.exec(current) ?? [];
  const flag = prefix.endsWith('=') ? prefix.slice(0, -1) : undefined;
  const candidates = command
    ? await candidatesIn(command, flag ? [...before, flag] : before, !flag && current.startsWith('-'))
    : program.commands.map((one) => one.name());
  print(candidates.map((candidate) => show(prefix + candidate)).filter((word) => word.startsWith(current)));
}

async function candidatesIn(command: Command, before: string[], isFlag: boolean): Promise<readonly string[]> {
  const pending = command.options.find(
    ({ long, short, required }) => required && [long, short].includes(before.at(-1) ?? ''),
  );
  if (pending?.long === '--namespace') return fromCluster(command, before.slice(0, -1), 'namespaces');
  if (pending) return pending.argChoices ?? [];
  if (isFlag) return ['--help', ...command.options.flatMap(({ long }) => long ?? [])];
  const [argument] = command.registeredArguments;
  return ['service', 'target'].includes(argument?.name() ?? '')
    ? fromCluster(command, before, 'services')
    : (argument?.argChoices ?? []);
}

async function fromCluster(
  command: Command,
  words: string[],
  plural: 'namespaces' | 'services',
): Promise<string[]> {
  command.parseOptions(words);
  const flags = command.opts<
    ConnectionFlags & NamespaceFlags & { filename?: unknown; kustomize?: unknown }
  >();
  if (flags.filename ?? flags.kustomize) return [];
  const { connection, namespace } = connect({ ...flags, requestTimeout: TIMEOUT_MS });
  return namesOf(connection.api, plural, namespace);
}
