import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { FAILED_CONNECTIONS } from '../../src/diagnose/checks/failed-connections.ts';
import { FINDING_CODES } from '../../src/diagnose/checks/index.ts';
import { CASES } from '../support/findings/index.ts';
import { running, web } from '../support/findings/scene.ts';
import { onFiles } from '../support/in-process.ts';
import { kindsOf, workload } from '../support/manifests.ts';

const alarmsAmong = (kinds) => kinds.filter((kind) => !kind.startsWith('note')).sort();

test.for(CASES)('%s', async ([, objects, expected, message, further = []]) => {
  const { code, json } = await onFiles(objects, 'explain', '-o', 'json');
  const { findings } = json;
  expect(code).toBe(expected?.startsWith('error') ? 1 : 0);
  if (!expected) return expect(findings).toEqual([]);
  expect(findings[kindsOf(findings).indexOf(expected)], JSON.stringify(findings)).toMatchObject({
    message: expect.stringMatching(message),
    fix: expect.any(String),
  });
  expect(alarmsAmong(kindsOf(findings)), JSON.stringify(findings)).toEqual(
    alarmsAmong([expected, ...further]),
  );
});

test.each([
  ['Pod web', running('web', { labels: { app: 'webb' } })],
  ['the pods of Deployment web', workload('web', { app: 'webb' })],
])('a fix speaks of %s', async (words, candidate) => {
  const { json } = await onFiles([web(), candidate], 'explain', '-o', 'json');
  expect(json.findings[0].fix).toBe(`Select app=webb, or make ${words} match app=web.`);
});

/** No file can show these. The integration and end-to-end tests raise them on a real cluster. */
const NEED_A_CLUSTER = ['controller-down', 'routing-dropped', ...FAILED_CONNECTIONS.map(({ code }) => code)];

test.each(FINDING_CODES)('%s has a case and a section in the docs', (code) => {
  expect(CASES.some(([, , expected]) => expected?.endsWith(` ${code}`))).toBe(!NEED_A_CLUSTER.includes(code));
  expect(readFileSync('docs/reference/findings.md', 'utf8')).toContain(`### ${code}`);
});
