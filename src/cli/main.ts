import { Command, CommanderError } from 'commander';
import packageJson from '../../package.json' with { type: 'json' };
import { messageOf, UserError } from '../runtime/errors.ts';
import { printable } from '../runtime/text.ts';
import { normalised } from './words.ts';

/** Loaded on demand: the controller should not carry the manifest reader, nor `explain` the metrics. */
const COMMANDS = new Map<string, () => Promise<{ define(command: Command): void }>>([
  ['run', () => import('./commands/run.ts')],
  ['plan', () => import('./commands/plan.ts')],
  ['diff', () => import('./commands/diff.ts')],
  ['explain', () => import('./commands/explain.ts')],
  ['whois', () => import('./commands/whois.ts')],
  ['pods', () => import('./commands/pods.ts')],
  ['node', () => import('./commands/node.ts')],
  ['release', () => import('./commands/release.ts')],
  ['version', () => import('./commands/version.ts')],
  ['completion', () => import('./commands/completion.ts')],
]);

function complain(message: string): void {
  const lines = message.trim().split('\n').map(printable);
  process.stderr.write(`endpointer: ${lines.join('\n  ')}\n`);
}

async function main(words: readonly string[]): Promise<void> {
  const args = normalised(words);
  const program = new Command('endpointer')
    .description('Keeps Endpoints and EndpointSlices right, and says why a Service has none.')
    .version(packageJson.version)
    .configureOutput({ outputError: (text) => complain(text.replace(/^error: /, '')) })
    .addHelpText(
      'after',
      '\nExit codes: 0 fine; 1 drift, an error finding or no match; 2 bad usage, bad input or no cluster.',
    )
    .exitOverride();
  for (const [name, load] of COMMANDS) {
    if (name === args[0] || !COMMANDS.has(args[0] ?? '')) (await load()).define(program.command(name));
  }
  if (words[0] === '__complete') await (await import('./complete.ts')).complete(program, words.slice(1));
  else await program.parseAsync(args, { from: 'user' });
}

// The reader has seen enough, as with `| head`. Commands set their exit code before they print, and it stands.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') complain(`cannot write the output: ${error.message}`);
  process.exit(error.code === 'EPIPE' ? process.exitCode : 2);
});

// Losing its log must not end a controller, and there is nowhere left to say so.
process.stderr.on('error', () => undefined);

main(process.argv.slice(2)).catch((error: unknown) => {
  if (error instanceof CommanderError && error.exitCode === 0) return;
  if (error instanceof UserError) complain(messageOf(error).replaceAll('\n', ' '));
  else if (!(error instanceof CommanderError))
    complain(`internal error: ${error instanceof Error ? error.stack : messageOf(error)}`);
  // Requests that are still under way have no one left to answer.
  process.stderr.write('', () => process.exit(2));
});
