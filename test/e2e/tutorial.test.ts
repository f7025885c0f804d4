// Runs the tutorial from its page: each `sh` block once, and each command of a `console` block until it prints what the page shows.
import { expect, test } from 'vitest';
import { eventually } from '../../hack/lab/process.ts';
import { blocksOf, exchangesIn, TUTORIAL } from '../support/manual.ts';
import { inShell } from './documented.ts';

/** Addresses and the Node's name differ from run to run, and so does the width of their columns. */
const gistOf = (output) =>
  output
    .replace(/\d+\.\d+\.\d+\.\d+/g, 'IP')
    .replace(/\S+-control-plane/g, 'NODE')
    .replace(/ +/g, ' ')
    .trim();

const blocks = blocksOf(TUTORIAL).filter(({ language }) => ['sh', 'console'].includes(language));

test.for(blocks.map((block) => [block.text.split('\n')[0], block]))('%s', async ([, { language, text }]) => {
  if (language === 'sh') {
    const { code, stderr } = await inShell(text);
    return expect(code, stderr).toBe(0);
  }
  for (const { command, output } of exchangesIn(text))
    await eventually(
      async () => {
        const { stdout, stderr } = await inShell(command);
        // A last line of three dots stands for the rest of the output.
        const [shown, rest] = gistOf(output).split('\n...');
        expect(gistOf(stdout).slice(0, rest === undefined ? undefined : shown.length), stderr).toBe(shown);
      },
      60_000,
      1000,
    );
});
