import { afterAll, expect, test, vi } from 'vitest';
import { range } from '../../hack/lab/process.ts';
import { SelectorCache } from '../../src/indexes/selector-cache.ts';
import { Interner } from '../../src/model/intern.ts';
import { parseCidr } from '../../src/model/ip.ts';
import * as networkStatus from '../../src/model/network-status.ts';
import { formatSelector, matches } from '../../src/model/selector.ts';
import { parseSelector } from '../../src/model/selector-parser.ts';
import { wordsFor } from '../../src/plan/reason.ts';
import { Scene, WEB } from '../support/scene.ts';

const networksOf = vi.spyOn(networkStatus, 'networksOf');
afterAll(() => networksOf.mockRestore());

const list = (count, item) => range(count).map(item).join();
const attached = (count, padding = '') => ({
  metadata: {
    annotations: {
      'k8s.v1.cni.cncf.io/network-status': JSON.stringify([
        { name: 'ns/net', padding, ips: range(count).map((n) => `10.5.${n >> 8}.${n & 255}`) },
      ]),
    },
  },
});

test('network-status is read only for a Service that asks for it', () => {
  networksOf.mockClear();
  expect(new Scene().service({ ours: {} }).pod('a', attached(200)).published()).toEqual(['a']);
  expect(networksOf).not.toHaveBeenCalled();
  new Scene({ allowedNetworks: 'any' })
    .service({ ours: { network: 'ns/net' } })
    .pod('a', attached(1))
    .settle();
  expect(networksOf).toHaveBeenCalled();
});

test.each([
  [attached(256), 'ready'],
  [attached(257), 'over the limit of 65536 characters or 256 addresses'],
  [attached(1, 'x'.repeat(65_536)), 'over the limit'],
])('a network-status at or past a limit (%#)', (options, outcome) => {
  const scene = new Scene({ allowedNetworks: new Map([['ns/net', [parseCidr('10.5.0.0/16')]]]) });
  const [verdict] = scene
    .service({ ours: { network: 'ns/net' } })
    .pod('a', options)
    .assess().verdicts;
  expect(verdict.reasons.map(wordsFor)[0] ?? verdict.state).toContain(outcome);
  expect(verdict.backend.pod.networkStatus?.length ?? 0).toBeLessThanOrEqual(65_536);
});

test.each([
  [list(4000, () => 'k>0'), 'k>0'],
  ['a!=1,b,a notin (2,1),b', 'a notin (1,2),b'],
  ['a=1,a=2', 'a=1,a=2'],
])('repeated terms count once (%#)', (text, expected) => {
  expect(formatSelector(parseSelector(text))).toBe(expected);
});

test.each([
  [{ selector: list(100, (n) => `k>${n}`) }, undefined],
  [{ selector: list(101, (n) => `k>${n}`) }, '101 different terms; the limit is 100'],
  [{ selector: list(1000, (n) => `id!=${n}`) }, undefined],
  [{ selector: 'a'.padEnd(8192) }, undefined],
  [{ selector: 'a'.padEnd(8193) }, 'it has 8193 characters; the limit is 8192'],
  [{ 'ready-containers': list(64, (n) => `c${n}`) }, undefined],
  [{ 'ready-containers': list(65, (n) => `c${n}`) }, '65 containers; the limit is 64'],
])('an annotation at or past a limit (%#)', (ours, message) => {
  const messages = new Scene()
    .service({ ours })
    .assess()
    .warnings.map((warning) => warning.message);
  expect(messages).toEqual(message ? [expect.stringContaining(message)] : []);
});

test('annotations that are too long together are not kept, and the Service keeps what it has', () => {
  const scene = new Scene()
    .service({ ours: { active: 'sticky' } })
    .pod('a')
    .pod('b')
    .settle();
  const ours = { active: 'sticky', selector: 'app=web'.padEnd(4000), fallback: 'app=web'.padEnd(4200) };
  expect(scene.service({ ours }).published()).toEqual(['a']);
  expect(scene.warnings[0]).toContain(
    "the Service's annotations together have 8206 characters; the limit is 8192",
  );
  expect([...scene.cluster.service(WEB).annotations.values()]).toEqual(['', '', '']);
});

test.each([
  [list(1000, (n) => ` fd00:0000:0000:0000:0000:0000:0000:${1000 + n}`), []],
  ['10.0.0.1'.padEnd(49_153), [expect.stringContaining('it has 49153 characters; the limit is 49152')]],
])('addresses have a limit of their own, with room for all their entries (%#)', (addresses, warnings) => {
  expect(new Scene({ allowedAddresses: 'any' }).service({ ours: { addresses } }).warnings).toEqual(warnings);
});

test('a Service with a thousand unknown annotations gets five warnings', () => {
  const ours = Object.fromEntries(range(1000).map((n) => [`key-${n}`, '']));
  expect(new Scene().service({ ours }).assess().warnings).toHaveLength(5);
});

test('long lists of values, and long numbers, match exactly', () => {
  const selector = parseSelector(`id in (${list(2000, String)})`);
  const cache = new SelectorCache();
  cache.set(WEB, [selector]);
  const selecting = (id) => cache.selecting({ namespace: 'ns', labels: new Map([['id', id]]) });
  expect([selecting('1999'), selecting('2000'), cache.size]).toEqual([['ns/web'], [], 2]);
  const above = (bound) => matches(parseSelector(`n>${bound}`), new Map([['n', '900000000000000001']]));
  expect(['900000000000000000', '900000000000000001', '7'].map(above)).toEqual([true, false, true]);
});

test('a pod with thousands of labels is selected like any other, and once', () => {
  const labels = (app) => ({ labels: { ...Object.fromEntries(range(3000).map((n) => [`k${n}`, ''])), app } });
  const scene = new Scene().service().pod('a', labels('web'));
  expect(scene.published()).toEqual(['a']);
  expect(scene.pod('a').pod('b', labels('api')).published()).toEqual(['a']);
  expect(scene.service({ ours: { selector: 'k7' } }).published()).toEqual(['b']);
});

test('shared values are bounded by their size, and a huge one is not kept at all', () => {
  const interner = new Interner(1);
  const isKept = (key, between = () => undefined) => {
    const first = interner.get(key, () => ({}));
    between();
    return interner.get(key, () => ({})) === first;
  };
  const flood = (count, length) => () =>
    range(count).forEach((n) => interner.get(String(n).padEnd(length), () => ({})));
  expect([
    isKept('a', flood(300, 100)),
    isKept('b', flood(300, 4000)),
    isKept('c', flood(300, 190_000)),
  ]).toEqual([true, false, true]);
});
