// `npm run e2e [-- --offline] [SUITE...]`: gives each suite of test/e2e a kind cluster, and deletes it afterwards.
import { parseArgs } from 'node:util';
import { buildImageWith, imageWith, SYSTEM_NAMES, systemWith } from '../databases/systems.ts';
import { cleanUpOnSignals, run } from '../lab/process.ts';
import { program } from '../programs.ts';
import {
  buildBusyboxImage,
  buildImage,
  buildTraefikImage,
  BUSYBOX_IMAGE,
  KindCluster,
  TRAEFIK_IMAGE,
} from './kind.ts';
import { startEngine } from './offline/engine.ts';
import { gatherIngredients } from './offline/ingredients.ts';
import { isSealed, runSealed } from './offline/seal.ts';

const LOGS = 'e2e-logs';

const CLUSTER_CONFIGS: Record<string, string> = {
  'with-stock': 'hack/e2e/kind.yaml',
  'without-stock': 'hack/e2e/kind-without-stock.yaml',
  routing: 'hack/e2e/kind.yaml',
  adoption: 'hack/e2e/kind-with-policies.yaml',
  'broken-traffic': 'hack/e2e/kind.yaml',
  databases: 'hack/e2e/kind.yaml',
  'beside-haproxy': 'hack/e2e/kind.yaml',
};
/** This suite is a benchmark, and runs only if it is named. */
const BENCHMARK = 'beside-haproxy';
const needsDatabases = (suite: string) => ['databases', BENCHMARK].includes(suite);
const needsTraefik = (suite: string) => ['adoption', 'broken-traffic'].includes(suite);
const needsBusybox = (suite: string) => suite === 'broken-traffic';

function readArguments() {
  const { values, positionals } = parseArgs({
    options: { offline: { type: 'boolean' } },
    allowPositionals: true,
  });
  const known = Object.keys(CLUSTER_CONFIGS);
  const unknown = positionals.find((suite) => !known.includes(suite));
  if (unknown) throw new Error(`there is no suite "${unknown}", only ${known.join(', ')}`);
  return {
    offline: values.offline ?? false,
    suites: positionals.length > 0 ? positionals : known.filter((suite) => suite !== BENCHMARK),
  };
}

async function passes(suite: string, nodeImage: string | undefined) {
  const cluster = new KindCluster(await program('kind'));
  let passed = false;
  try {
    await cluster.create(CLUSTER_CONFIGS[suite], nodeImage);
    if (needsDatabases(suite)) await cluster.load(imageWith('redis'));
    if (needsTraefik(suite)) await cluster.load(TRAEFIK_IMAGE);
    if (needsBusybox(suite) && isSealed()) await cluster.load(BUSYBOX_IMAGE);
    const { code } = await run(
      'node_modules/.bin/vitest',
      ['run', '--project=e2e', '--bail=1', '--reporter=verbose', `test/e2e/${suite}.test.ts`],
      { env: { ...process.env, E2E_KUBECONFIG: cluster.kubeconfig }, stdio: 'inherit' },
    );
    return (passed = code === 0);
  } finally {
    if (!passed) await cluster.exportLogs(LOGS);
    cluster.delete();
  }
}

async function main() {
  const { offline, suites } = readArguments();
  for (const tool of ['kind', 'kubectl', 'helm'] as const) await program(tool);
  const traefik = suites.some(needsTraefik) && (await program('traefik'));
  const busybox = offline && suites.some(needsBusybox) && (await program('busybox'));
  const ingredients = offline ? await gatherIngredients() : undefined;
  const systems = suites.some(needsDatabases) ? SYSTEM_NAMES : [];
  for (const name of offline ? systems : []) await systemWith(name);
  if (offline && !isSealed()) return runSealed();
  cleanUpOnSignals();
  const images = ingredients && (await startEngine(ingredients));
  await buildImage(images?.base);
  if (traefik) await buildTraefikImage(traefik);
  if (busybox) await buildBusyboxImage(busybox);
  for (const name of systems) await buildImageWith(name, offline);
  for (const suite of suites) if (!(await passes(suite, images?.node))) return 1;
  return 0;
}

process.exit(await main().catch((error) => (console.error(error.message), 2)));
