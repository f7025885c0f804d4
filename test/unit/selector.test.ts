import fc from 'fast-check';
import { expect, test } from 'vitest';
import { formatSelector, matches } from '../../src/model/selector.ts';
import { parseSelector, SelectorError } from '../../src/model/selector-parser.ts';

const labels = new Map(Object.entries({ app: 'web', rank: '7', blank: '', in: 'notin' }));

test.each([
  ['app=web', true],
  ['app == web', true],
  ['app!=web', false],
  ['tier!=batch', true],
  ['app in (web, api),tier!=batch,!canary', true],
  ['app notin (web)', false],
  ['tier notin (a,b)', true],
  ['app', true],
  ['! app', false],
  ['rank>6,rank<8', true],
  ['rank>7', false],
  ['app>1', false],
  ['blank=', true],
  ['blank in ()', true],
  ['blank in (a,)', true],
  ['in in (notin)', true],
  ['constructor', false],
  ['example.com/app=web', false],
])('%s matches: %s', (text, expected) => {
  expect(matches(parseSelector(text), labels)).toBe(expected);
});

test.each([
  [' ', 'the selector is empty'],
  ['app in (web', 'expected "," or ")" but found the end at column 12, after "app in (web"'],
  ['app in web', 'expected "(" but found "web" at column 8'],
  ['app=web,', 'expected a label key but found the end'],
  ['app: web', 'expected a label key but found "app:" at column 1'],
  ['app web', 'expected one of =, !=, in, notin, > or < but found "web"'],
  ['app=web tier=x', 'expected "," or the end but found "tier"'],
  ['app=-x', 'expected a label value'],
  ['!app=web', 'found "="'],
  ['rank>x', 'expected a whole number'],
  ['a/b/c', 'expected a label key'],
])('malformed selector %# points at the mistake', (text, message) => {
  expect(() => parseSelector(text)).toThrow(message);
});

test('any text is parsed or refused cleanly, and what is parsed survives formatting', () => {
  const pieces = [
    'a',
    'b.c/d',
    '1',
    'in',
    'notin',
    ' ',
    ',',
    '(',
    ')',
    '=',
    '!=',
    '!',
    '>',
    '<',
    ' in (x,y)',
    '\0',
    'é',
  ];
  let parsed = 0;
  const property = fc.property(fc.array(fc.constantFrom(...pieces), { maxLength: 7 }), (parts) => {
    let selector;
    try {
      selector = parseSelector(parts.join(''));
    } catch (error) {
      return void expect(error).toBeInstanceOf(SelectorError);
    }
    parsed++;
    expect(parseSelector(formatSelector(selector))).toEqual(selector);
  });
  fc.assert(property, { seed: 1, numRuns: 10_000 });
  expect(parsed).toBeGreaterThan(300);
});
