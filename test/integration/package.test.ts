import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';

const { dependencies } = JSON.parse(readFileSync('package.json', 'utf8'));

test('`dependencies` lists exactly the packages that the source imports', () => {
  const sources = readdirSync('src', { recursive: true }).filter((path) => path.endsWith('.ts'));
  const imported = sources.flatMap((path) =>
    [...readFileSync(`src/${path}`, 'utf8').matchAll(/ from '(?!node:|\.)((?:@[^/]+\/)?[^/']+)/g)].map(
      ([, name]) => name,
    ),
  );
  expect([...new Set(imported)].sort()).toEqual(Object.keys(dependencies).sort());
});

test('the bundle carries the licence of each of them, and of what they bring in', () => {
  const sections = readFileSync('dist/THIRD_PARTY_NOTICES', 'utf8')
    .split(/^===== /m)
    .slice(1);
  const noticed = sections
    .filter((text) => /copyright|licen[cs]e/i.test(text))
    .map((text) => text.split(' ')[0]);
  expect(noticed).toEqual(expect.arrayContaining([...Object.keys(dependencies), 'logform']));
});

test('no library in the bundle prints to the console', () => {
  const printing = readdirSync('dist').filter((file) =>
    /[;{}]console\.(error|log|trace|warn)\(/.test(readFileSync(`dist/${file}`, 'utf8')),
  );
  expect(printing).toEqual([]);
});
