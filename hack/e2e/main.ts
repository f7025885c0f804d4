// `npm run e2e [-- --offline] [SUITE...]`: gives each suite of test/e2e a kind cluster, and deletes it afterwards.
// With `--prepare` it only fills the cache with the programs and images that those suites need.
import { parseArgs } from 'node:util';
import { buildImageWith, imageWith, SYSTEM_NAMES, systemWith } from '../databases/systems.ts';
import { cleanUpOnSignals, run, succeed } from '../lab/process.ts';
import { program } from '../programs.ts';
import {
  buildBusyboxImage,
  buildImage,
  buildTraefikImage,
  BUSYBOX_IMAGE,
  IMAGE,
  KindCluster,
  TRAEFIK_IMAGE,
} from './kind.ts';
import { startEngine } from './offline/engine.ts';
import { gatherIngredients } from './offline/ingredients.ts';
import { isSealed, runSealed } from './offline/seal.ts';

const LOGS = 'e2e-logs';
const TUTORIAL_REDIS_IMAGE = 'redis:8.0';

interface Suite {
  /** The file of kind's configuration. Without one, the cluster is kind's default: a single Node. */
  readonly config?: string;
  readonly needs?: readonly ('databases' | 'traefik' | 'busybox' | 'tutorial')[];
  /** A benchmark runs only if it is named. */
  readonly isBenchmark?: true;
}

const THREE_NODES = 'hack/e2e/kind.yaml';
const SUITES: Record<string, Suite> = {
  'with-stock': { config: THREE_NODES },
  'without-stock': { config: 'hack/e2e/kind-without-stock.yaml' },
  routing: { config: THREE_NODES },
  adoption: { config: 'hack/e2e/kind-with-policies.yaml', needs: ['traefik'] },
  'broken-traffic': { config: THREE_NODES, needs: ['traefik', 'busybox'] },
  databases: { config: THREE_NODES, needs: ['databases'] },
  tutorial: { needs: ['busybox', 'tutorial'] },
  'beside-haproxy': { config: THREE_NODES, needs: ['databases'], isBenchmark: true },
  'take-over': { config: THREE_NODES, isBenchmark: true },
};

function readArguments() {
  const { values, positionals } = parseArgs({
    options: { offline: { type: 'boolean' }, prepare: { type: 'boolean' } },
    allowPositionals: true,
  });
  const known = Object.keys(SUITES);
  const unknown = positionals.find((suite) => !known.includes(suite));
  if (unknown) throw new Error(`there is no suite "${unknown}", only ${known.join(', ')}`);
  return {
    offline: values.offline ?? false,
    prepare: values.prepare ?? false,
    suites: positionals.length > 0 ? positionals : known.filter((suite) => !SUITES[suite].isBenchmark),
  };
}

async function passes(suite: string, nodeImage: string | undefined) {
  const cluster = new KindCluster(await program('kind'));
  let passed = false;
  try {
    const { config, needs = [] } = SUITES[suite];
    await cluster.create(config, nodeImage);
    // The tutorial builds and loads our image by itself.
    if (!needs.includes('tutorial')) await cluster.load(IMAGE);
    else if (isSealed()) await cluster.load(TUTORIAL_REDIS_IMAGE);
    if (needs.includes('databases')) await cluster.load(imageWith('redis'));
    if (needs.includes('traefik')) await cluster.load(TRAEFIK_IMAGE);
    if (needs.includes('busybox') && isSealed()) await cluster.load(BUSYBOX_IMAGE);
    const { code } = await run(
      'node_modules/.bin/vitest',
      ['run', '--project=e2e', '--bail=1', '--reporter=verbose', `test/e2e/${suite}.test.ts`],
      {
        env: { ...process.env, E2E_KUBECONFIG: cluster.kubeconfig, KIND_CLUSTER_NAME: cluster.name },
        stdio: 'inherit',
      },
    );
    return (passed = code === 0);
  } finally {
    if (!passed) await cluster.exportLogs(LOGS);
    cluster.delete();
  }
}

async function main() {
  const { offline, prepare, suites } = readArguments();
  for (const tool of ['kind', 'kubectl', 'helm'] as const) await program(tool);
  const needs = new Set(suites.flatMap((suite) => SUITES[suite].needs ?? []));
  const traefik = needs.has('traefik') && (await program('traefik'));
  const busybox = offline && needs.has('busybox') && (await program('busybox'));
  const ingredients = offline ? await gatherIngredients() : undefined;
  const isTutorialOffline = offline && needs.has('tutorial');
  const systems = SYSTEM_NAMES.filter(
    (name) => needs.has('databases') || (isTutorialOffline && name === 'redis'),
  );
  for (const name of offline ? systems : []) await systemWith(name);
  if (offline && !isSealed()) return runSealed();
  cleanUpOnSignals();
  const images = ingredients && (await startEngine(ingredients));
  if (prepare) return 0;
  await buildImage(images?.base);
  if (traefik) await buildTraefikImage(traefik);
  if (busybox) await buildBusyboxImage(busybox);
  for (const name of systems) await buildImageWith(name, offline);
  if (images && isTutorialOffline) {
    // The tutorial's commands name official images, so the offline ones take those names.
    await succeed('docker', ['tag', images.base, 'node:24-slim']);
    await succeed('docker', ['tag', imageWith('redis'), TUTORIAL_REDIS_IMAGE]);
  }
  for (const suite of suites) if (!(await passes(suite, images?.node))) return 1;
  return 0;
}

process.exit(await main().catch((error) => (console.error(error.message), 2)));
