// `npm run false-alarms -- CHECKOUT...`: runs `explain` on the charts, kustomizations and plain manifests of other people's repositories.
// It prints each error and warning, for a reader to judge.
import { cpSync, existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { dump, load } from 'js-yaml';
import PQueue from 'p-queue';
import type { Json } from './lab/client.ts';
import { BIN } from './lab/endpointer.ts';
import { run } from './lab/process.ts';
import { program } from './programs.ts';

/** An input without any of these kinds could not raise a finding, so it would only flatter the figure. */
const RELEVANT = /^kind: ["']?(?:Service|Ingress|\w+Route|ServiceMonitor|APIService)["']?\s*$/m;
/** What is in these folders is not meant to be applied as it is. */
const NOT_FOR_USE = /(?:^|\/)(?:\.[^/]+|tests?|testdata|e2e|archived?|deprecated)\//;

const [helm, kubectl] = [await program('helm'), await program('kubectl')];
const read = (path: string): Json => load(readFileSync(path, 'utf8'), { json: true }) ?? {};

/** Renders with the default values. A subchart is taken from the same repository, or else left out. */
async function renderChart(folder: string, charts: string[]) {
  const copy = mkdtempSync(join(tmpdir(), 'chart-'));
  cpSync(folder, copy, { recursive: true });
  const chart = read(join(copy, 'Chart.yaml'));
  const dependencies = (chart.dependencies ?? []).flatMap((dependency: Json) => {
    const place = join(copy, 'charts', dependency.name);
    const sibling = charts.find((other) => other !== folder && basename(other) === dependency.name);
    if (sibling && !existsSync(place)) cpSync(sibling, place, { recursive: true });
    return existsSync(place) ? { ...dependency, version: '>=0.0.0-0' } : [];
  });
  writeFileSync(join(copy, 'Chart.yaml'), dump({ ...chart, dependencies }));
  const apis = ['monitoring.coreos.com/v1', 'gateway.networking.k8s.io/v1'].map(
    (api) => `--api-versions=${api}`,
  );
  return run(helm, ['template', 'demo', copy, ...apis]).finally(() => rmSync(copy, { recursive: true }));
}

/** Joins the manifests of a folder that Argo CD or Flux would apply as they are. A folder of templates fails. */
async function joinFiles(files: string[]) {
  const texts = files
    .map((file) => readFileSync(file, 'utf8'))
    .filter((text) => /^apiVersion:/m.test(text) && /^metadata:/m.test(text));
  return {
    code: texts.some((text) => /^\s*\{[{%]|: +\{\{/m.test(text)) ? 1 : 0,
    stdout: texts.join('\n---\n'),
  };
}

/** The charts that are no subchart, and the kustomizations that no other one builds on, and the folders of plain manifests. */
function inputsOf(checkout: string) {
  const files = (readdirSync(checkout, { recursive: true }) as string[])
    .filter((file) => !NOT_FOR_USE.test(file))
    .map((file) => resolve(checkout, file));
  const charts = files.filter((file) => basename(file) === 'Chart.yaml').map(dirname);
  const kustomizations = files.filter((file) => /^kustomization\.ya?ml$/.test(basename(file)));
  const named = (file: string) => [...readFileSync(file, 'utf8').matchAll(/^\s*- +["']?([\w./-]+)/gm)];
  const bases = new Set(
    kustomizations.flatMap((file) => named(file).map(([, path]) => resolve(dirname(file), path))),
  );
  const isComponent = (file: string) => /^kind: Component/m.test(readFileSync(file, 'utf8'));
  const rendered = [...charts, ...kustomizations.map(dirname)];
  const plain = files.filter(
    (file) => /\.ya?ml$/.test(file) && !rendered.some((folder) => file.startsWith(`${folder}/`)),
  );
  return [
    ...[...new Set(plain.map(dirname))].map((folder) => ({
      folder,
      sort: 'folder',
      render: () => joinFiles(plain.filter((file) => dirname(file) === folder)),
    })),
    ...charts
      .filter((folder) => !charts.some((other) => folder.startsWith(`${other}/`)))
      .map((folder) => ({ folder, sort: 'chart', render: () => renderChart(folder, charts) })),
    ...kustomizations
      .filter((file) => !bases.has(dirname(file)) && !isComponent(file))
      .map(dirname)
      .map((folder) => ({
        folder,
        sort: 'kustomization',
        render: () => run(kubectl, ['kustomize', folder]),
      })),
  ];
}

const counts = new Map<string, number>();
const count = (what: string) => counts.set(what, (counts.get(what) ?? 0) + 1);
const seen = new Set<string>();
const queue = new PQueue({ concurrency: 2 });
for (const checkout of process.argv.slice(2)) {
  await queue.addAll(
    inputsOf(checkout).map(({ folder, sort, render }) => async () => {
      const { code, stdout: input } = await render().catch(() => ({ code: 1, stdout: '' }));
      if (code !== 0) return count('left out: does not render here');
      if (!RELEVANT.test(input) || seen.has(input)) return count('left out: nothing to check, or a repeat');
      seen.add(input);
      const title = relative(dirname(resolve(checkout)), folder);
      const result = await run(process.execPath, [BIN, 'explain', '-f', '-', '-o', 'json'], { input });
      for (const what of [`inputs: ${sort}`, `inputs of ${basename(checkout)}`, `exit code ${result.code}`])
        count(what);
      if (result.code === 2) return console.log(`${title}: refused: ${result.stderr.trim()}`);
      const { services, findings } = JSON.parse(result.stdout);
      services.forEach(() => count('Services'));
      for (const { severity, code, subject, message } of findings) {
        count(`${severity} ${code}`);
        if (severity !== 'note') console.log(`${title}: ${severity} ${code} on ${subject.name}: ${message}`);
      }
    }),
  );
}
console.table(Object.fromEntries([...counts].sort()));
