import fc from 'fast-check';
import { expect, test } from 'vitest';
import { duration } from '../../src/cli/flags.ts';
import { columns } from '../../src/cli/output.ts';
import { ipFromLog } from '../../src/inventory/addresses.ts';
import { milliOf } from '../../src/model/fields.ts';
import { canonicalIp, isPublishable } from '../../src/model/ip.ts';
import { isOlder } from '../../src/model/version.ts';
import { printable } from '../../src/runtime/text.ts';

test.each([
  ['10.0.0.1', '10.0.0.1'],
  ['010.000.0.09', '10.0.0.9'],
  ['FD00:0:0:0:0:0:0:0A', 'fd00::a'],
  ['1:0:2:3:4:5:6:7', '1:0:2:3:4:5:6:7'],
  ['::ffff:10.0.0.1', '10.0.0.1'],
  ['0010.3.0.5', '10.3.0.5'],
  ['::10.3.0.4', '::a03:4'],
  ['::ffff:010.3.0.0004', '10.3.0.4'],
  ['64:ff9b::10.3.0.4', '64:ff9b::a03:4'],
  ['0000fd00::00001', 'fd00::1'],
  ['::10.3.0.256', ''],
  ['::0x10.3.0.4', ''],
  ['10.3.0.4::', ''],
  ['10.0.0', ''],
  ['10.0.0.256', ''],
  ['10.0.0.1.', ''],
  ['web', ''],
])('the canonical form of %s is "%s"', (text, expected) => expect(canonicalIp(text)).toBe(expected));

test.each([
  ['10.0.0.1:8080', '10.0.0.1'],
  ['[fd00::1]:443', 'fd00::1'],
  ['[FD00:0::1]', 'fd00::1'],
  ['fd00::1:80', 'fd00::1:80'],
  ['fe80::1%eth0', 'fe80::1'],
  ['[::ffff:a00:1]:80', '10.0.0.1'],
  ['::ffff:10.0.0.1:80', '10.0.0.1'],
  ['web:80', ''],
])('a log that prints %s means "%s"', (text, expected) => expect(ipFromLog(text)).toBe(expected));

test('only the addresses that the API refuses are unpublishable', () => {
  expect(
    ['127.0.0.1', '169.254.1.1', '0.0.0.0', '224.0.0.5', '::', '::1', 'febf::1', 'ff02::1'].filter(
      isPublishable,
    ),
  ).toEqual([]);
  expect(['12.7.0.1', '224.0.1.1', '::11', 'fe8::1', 'fec0::1', 'fd00::1'].every(isPublishable)).toBe(true);
});

test.each([
  ['4', 4000],
  ['3500m', 3500],
  [0.5, 500],
  [{ string: '1k' }, 1e6],
  ['1e1', 10_000],
  [undefined, 0],
])('quantity %j is %d thousandths', (quantity, expected) => expect(milliOf(quantity)).toBe(expected));

test('resourceVersions are ordered exactly, at any length', () => {
  const property = fc.property(
    fc.bigInt(1n, 10n ** 40n),
    fc.oneof(fc.bigInt(0n, 2n), fc.bigInt(0n, 10n ** 40n)),
    (version, step) => {
      const [a, b] = [String(version), String(version + step)];
      expect([isOlder(a, b), isOlder(b, a)]).toEqual([step > 0n, false]);
    },
  );
  fc.assert(property, { seed: 10, examples: [[9n, 1n]] });
});

test("durations take Go's spelling and nothing else", () => {
  expect(['0', '500ms', '1.5s', '1m30s'].map(duration)).toEqual([0, 500, 1500, 90_000]);
  for (const bad of ['', '5', '-1s', '1s ', '1d']) expect(() => duration(bad)).toThrow('a duration');
});

test('columns line up by what a terminal shows', () => {
  expect(columns(['日本', 'e\u0301', 'abc'].map((text) => [text, '|']))).toEqual([
    '日本  |',
    'e\u0301     |',
    'abc   |',
  ]);
});

test('control and reordering characters become visible', () => {
  expect(printable('é\u001b[2J\n\u009b\u202e')).toBe('é\\u001b[2J\\u000a\\u009b\\u202e');
});
