import { createInterface } from 'node:readline';
import { UserError } from '../runtime/errors.ts';

/** Asks on standard error. `untouched` says what has not happened if no answer comes. */
export async function agrees(question: string, untouched: string): Promise<boolean> {
  process.stderr.write(`${question} [y/N] `);
  const lines = createInterface({ input: process.stdin });
  for await (const line of lines) {
    lines.close();
    return /^y(?:es)?$/i.test(line.trim());
  }
  process.stderr.write('\n');
  throw new UserError(`${untouched}, as no answer came; pass --yes to go on without one`);
}
