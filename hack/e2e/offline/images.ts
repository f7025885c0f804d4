// Stand-ins for kindest/node and node:24-slim, from Debian's and conda-forge's packages.
import {
  cpSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { succeed } from '../../lab/process.ts';
import { kubernetesVersion } from '../../programs.ts';
import { cached } from './cache.ts';
import type { Ingredients } from './ingredients.ts';

const RECIPE = 'hack/e2e/offline/image';
const imageOf = (stage: string) => `localhost/${stage}:offline`;
const docker = (...args: string[]) => succeed('docker', args);

/** Returns the names of the kind node's image, and of a base on which the Dockerfile builds with no network. */
export async function loadImages(ingredients: Ingredients) {
  const { npmHome, ...inputs } = ingredients;
  const recipe = readdirSync(RECIPE).map((file) => readFileSync(join(RECIPE, file), 'utf8'));
  const key = [inputs, recipe, readFileSync(new URL(import.meta.url), 'utf8')];
  const folder = await cached('images', key, async (folder) => {
    await assemble(ingredients);
    await docker('save', `--output=${folder}/images.tar`, imageOf('kind-node'), imageOf('nodejs'));
  });
  await docker('load', `--input=${folder}/images.tar`);
  await succeed('docker', ['build', `--tag=${imageOf('base')}`, '--file=-', npmHome], {
    input: `FROM ${imageOf('nodejs')}\nCOPY . /root/\n`,
  });
  return { node: imageOf('kind-node'), base: imageOf('base') };
}

async function assemble({ debian, programs, nodeJs }: Ingredients) {
  const context = mkdtempSync(join(tmpdir(), 'image-'));
  cpSync(RECIPE, context, { recursive: true });
  for (const [name, path] of Object.entries(programs)) cpSync(realpathSync(path), join(context, 'bin', name));
  await copyNodeJs(realpathSync(nodeJs), join(context, 'nodejs'));
  await docker('import', debian, imageOf('debian'));
  const build = (stage: string) =>
    docker('build', `--file=${context}/Dockerfile`, `--target=${stage}`, `--tag=${imageOf(stage)}`, context);
  for (const stage of ['nodejs', 'pause', 'every-node', 'control-plane']) await build(stage);

  // Each image that kubeadm asks for is one of three, so that a node unpacks little.
  const version = `v${kubernetesVersion()}`;
  const list = await succeed(programs.kubeadm, [
    'config',
    'images',
    'list',
    `--kubernetes-version=${version}`,
  ]);
  const wanted = list.trim().split('\n');
  const stageOf = (name: string) =>
    /\/pause:/.test(name) ? 'pause' : /\/(kube-proxy|coredns):/.test(name) ? 'every-node' : 'control-plane';
  for (const name of wanted) await docker('tag', imageOf(stageOf(name)), name);
  const kind = join(context, 'kind');
  mkdirSync(kind);
  await docker('save', `--output=${kind}/images.tar`, ...wanted);
  writeFileSync(join(kind, 'version'), version);
  writeFileSync(
    join(kind, 'pause-image'),
    wanted.find((name) => stageOf(name) === 'pause')!,
  );
  await build('kind-node');
}

/** The program, npm, and the libraries that Debian does not have. */
async function copyNodeJs(node: string, target: string) {
  const prefix = dirname(dirname(node));
  cpSync(node, join(target, 'bin/node'));
  cpSync(join(prefix, 'lib/node_modules/npm'), join(target, 'lib/node_modules/npm'), { recursive: true });
  for (const [library] of (await succeed('ldd', [node])).matchAll(/\/\S+/g))
    if (library.startsWith(prefix)) cpSync(realpathSync(library), join(target, 'lib', basename(library)));
}
