// kubectl takes two spellings that commander does not: flags before the command, and `-f=FILE`.
import { parseArgs } from 'node:util';
import type { Command } from 'commander';

/** Moves the command to the front, and splits `-f=FILE` into two words. */
export function normalised(program: Command, words: readonly string[]): string[] {
  const valued = program.commands.flatMap(({ options }) => options).filter(({ required }) => required);
  const options = Object.fromEntries(
    valued.map((option) => [
      option.name(),
      { type: 'string' as const, ...(option.short && { short: option.short[1] }) },
    ]),
  );
  const { tokens } = parseArgs({ args: [...words], options, strict: false, tokens: true });
  const parts = words.map((word) => [word]);
  for (const token of tokens) {
    if (
      token.kind === 'option' &&
      token.rawName.length === 2 &&
      token.inlineValue &&
      token.value.startsWith('=')
    )
      parts[token.index] = [words[token.index]?.slice(0, -token.value.length) ?? '', token.value.slice(1)];
  }
  const command = tokens.find(({ kind }) => kind === 'positional');
  return [...(command ? parts.splice(command.index, 1) : []), ...parts].flat();
}
