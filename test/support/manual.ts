// The pages of the manual, and the examples on them.
import { readdirSync, readFileSync } from 'node:fs';
import { expect } from 'vitest';

export const TUTORIAL = 'docs/tutorial.md';

export const PAGES = [
  'README.md',
  'CHANGELOG.md',
  ...readdirSync('docs', { recursive: true })
    .filter((file) => file.endsWith('.md'))
    .map((file) => `docs/${file}`),
];

export const FENCED = /^( *)```(\w*)\n(.*?)^ *```$/gms;

/** The fenced blocks of a page, without the indentation that they have in a list. */
export function blocksOf(page) {
  return [...readFileSync(page, 'utf8').matchAll(FENCED)].map(([, indent, language, text]) => ({
    language,
    text: text.replaceAll(new RegExp(`^${indent}`, 'gm'), ''),
  }));
}

/** The one block in the manual that holds this text. */
export function blockWith(part) {
  const found = PAGES.filter((page) => page !== TUTORIAL)
    .flatMap(blocksOf)
    .filter(({ text }) => text.includes(part));
  expect(found, part).toHaveLength(1);
  return found[0].text;
}

/** The commands of a `console` block, each with the output that the page shows. */
export function exchangesIn(text) {
  return text
    .split(/^\$ /m)
    .slice(1)
    .map((exchange) => ({
      command: exchange.slice(0, exchange.indexOf('\n')),
      output: exchange.slice(exchange.indexOf('\n') + 1).trimEnd(),
    }));
}
