import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { eventually, Process, succeed } from '../../lab/process.ts';
import { loadImages } from './images.ts';
import type { Ingredients } from './ingredients.ts';

/** Inside the seal: starts Docker, turns this process to it, and gives it the images that no registry can. */
export async function startEngine(ingredients: Ingredients) {
  // The caller's settings are for another engine, and their proxies are out of reach.
  for (const name of Object.keys(process.env))
    if (/^(DOCKER|KIND)_|_PROXY$/i.test(name)) delete process.env[name];
  Object.assign(process.env, {
    PATH: ingredients.engine + delimiter + process.env.PATH,
    DOCKER_CONFIG: mkdtempSync(join(tmpdir(), 'docker-')),
    // The client has no buildx beside it.
    DOCKER_BUILDKIT: '0',
  });
  const engine = new Process('dockerd', ['--config-file=hack/e2e/offline/daemon.json']);
  await eventually(() => succeed('docker', ['info'])).catch(() => {
    throw new Error(`Docker did not start:\n${engine.stderr.slice(-3000)}`);
  });
  return loadImages(ingredients);
}
