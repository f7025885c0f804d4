import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { load } from 'js-yaml';
import { expect, test } from 'vitest';
import { service } from '../../hack/lab/objects.ts';
import { RoutingKey } from '../../src/model/keys.ts';
import { inProcess, onFiles } from '../support/in-process.ts';
import { blocksOf, exchangesIn, FENCED, PAGES, TUTORIAL } from '../support/manual.ts';

const read = (path) => readFileSync(path, 'utf8');
const proseOf = (page) => read(page).replace(FENCED, '');

/** GitHub makes an anchor of each heading in this way. */
const anchorsOf = (page) =>
  [...proseOf(page).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

/** The links to this repository, each as a path from its root and an anchor. Links to other sites need a network. */
const linksOf = (page) =>
  [...proseOf(page).matchAll(/\]\((?!https:)([^)#]*)(?:#([^)]*))?\)/g)].map(([, path, anchor]) => [
    path ? join(dirname(page), path) : page,
    anchor,
  ]);

const isBroken = ([path, anchor]) =>
  !existsSync(path) || (anchor !== undefined && !anchorsOf(path).includes(anchor));

test.each(PAGES)('every link of %s leads somewhere', (page) => {
  expect(linksOf(page).filter(isBroken)).toEqual([]);
});

test('every page that the code or the chart names exists', () => {
  const named = execFileSync('grep', ['-rhoE', 'docs/[a-z/-]+[.]md', 'src', 'hack', 'charts', 'Dockerfile'], {
    encoding: 'utf8',
  });
  expect(
    named
      .trim()
      .split('\n')
      .filter((path) => !existsSync(path)),
  ).toEqual([]);
});

test('the README leads to every page', () => {
  const linked = linksOf('README.md').map(([path]) => path);
  expect(PAGES.filter((page) => page !== 'README.md' && !linked.includes(page))).toEqual([]);
});

test('each alert links to its runbook, and each Warning Event has one', () => {
  const alerts = [
    ...read('charts/endpointer/templates/monitoring.yaml').matchAll(
      /- alert: (\w+).*?runbook_url: .*?#(\w+)/gs,
    ),
  ];
  expect(alerts.map(([, , anchor]) => anchor)).toEqual(alerts.map(([, name]) => name.toLowerCase()));
  const warnings = [
    ...read('docs/reference/metrics.md').matchAll(/^\| (.*) \| (?:lasting|Warning) \|/gm),
  ].flatMap(([, cell]) => cell.match(/(?<=`)\w+(?=`)/g));
  expect(
    read('docs/runbooks.md')
      .match(/(?<=^### ).*/gm)
      .sort(),
  ).toEqual([...alerts.map(([, name]) => name), ...warnings].sort());
});

test.each(Object.values(RoutingKey))('the table of annotations has %s', (key) => {
  expect(read('docs/reference/annotations.md')).toContain(`\n| [\`${key.split('/')[1]}\`](`);
});

// The end-to-end suite runs the tutorial, which needs a cluster.
test.each(
  PAGES.filter((page) => page !== TUTORIAL)
    .flatMap(blocksOf)
    .filter(({ language }) => language === 'console')
    .flatMap(({ text }) => exchangesIn(text)),
)('the page shows the real output of: $command', async ({ command, output }) => {
  const [program, ...words] = command.split(' ');
  expect([program, (await inProcess(...words)).stdout.trimEnd()]).toEqual(['endpointer', output]);
});

test.each(
  PAGES.flatMap(blocksOf)
    .filter(({ language, text }) => language === 'yaml' && text.startsWith('endpointer.dev/'))
    .map(({ text }) => [text.trim().replaceAll('\n', '; '), load(text)]),
)('the syntax is valid: %s', async (_, annotations) => {
  const example = service('shop', 'example', { ours: {} });
  Object.assign(example.metadata.annotations, annotations);
  const { json } = await onFiles([example], 'explain', 'example', '-n', 'shop', '-o', 'json');
  // An example may name a Service that it does not show.
  const isMistake = ({ code, severity, message }) =>
    code === 'invalid-annotation' && severity !== 'note' && !message.includes('there is no Service');
  expect(json.findings.filter(isMistake)).toEqual([]);
});

test('the tutorial shows the file that it applies', () => {
  expect(blocksOf(TUTORIAL).map(({ text }) => text)).toContain(read('examples/tutorial/cache.yaml'));
});
