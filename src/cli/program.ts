import { Command, CommanderError } from 'commander';
import packageJson from '../../package.json' with { type: 'json' };
import { messageOf, UserError } from '../runtime/errors.ts';
import { printable } from '../runtime/text.ts';
import { clearProgress } from './progress.ts';
import { normalised } from './words.ts';

/** Commands are loaded on demand, so that the controller does not load the manifest reader, nor `explain` the metrics. */
const COMMANDS = new Map<string, () => Promise<{ define(command: Command): void }>>([
  ['run', () => import('./commands/run.ts')],
  ['plan', () => import('./commands/plan.ts')],
  ['diff', () => import('./commands/diff.ts')],
  ['explain', () => import('./commands/explain.ts')],
  ['whois', () => import('./commands/whois.ts')],
  ['pods', () => import('./commands/pods.ts')],
  ['node', () => import('./commands/node.ts')],
  ['release', () => import('./commands/release.ts')],
  ['uninstall-check', () => import('./commands/uninstall-check.ts')],
  ['version', () => import('./commands/version.ts')],
  ['completion', () => import('./commands/completion.ts')],
]);

export function complain(message: string): void {
  clearProgress();
  const lines = message.trim().split('\n').map(printable);
  process.stderr.write(`endpointer: ${lines.join('\n  ')}\n`);
}

async function parseAndRun(words: readonly string[]): Promise<void> {
  const program = new Command('endpointer')
    .description('Decides where a Kubernetes Service sends its traffic, and says why it sends none.')
    .version(packageJson.version)
    .configureOutput({ outputError: (text) => complain(text.replace(/^error: /, '')) })
    .addHelpText(
      'after',
      '\nTo debug a Service, start with: endpointer explain NAME\nExit codes: 0 fine; 1 drift, an error finding or no match; 2 bad usage, bad input or no cluster.',
    )
    .exitOverride();
  for (const [name, load] of COMMANDS) {
    if (name === words[0] || !COMMANDS.has(words[0] ?? '')) (await load()).define(program.command(name));
  }
  if (words[0] === '__complete') await (await import('./complete.ts')).complete(program, words.slice(1));
  else await program.parseAsync(normalised(program, words), { from: 'user' });
}

/** Runs one command line. Resolves to false, after saying why, if the command could not be carried out. */
export async function runCommand(words: readonly string[]): Promise<boolean> {
  try {
    await parseAndRun(words);
    return true;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0;
    if (error instanceof UserError) complain(messageOf(error).replaceAll('\n', ' '));
    else complain(`internal error: ${error instanceof Error ? error.stack : messageOf(error)}`);
    return false;
  }
}
