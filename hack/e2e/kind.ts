import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { run, succeed } from '../lab/process.ts';
import { program } from '../programs.ts';
import { IMAGE, type Provider } from './provider.ts';

export async function startKind(): Promise<Provider> {
  const hasDocker = await run('docker', ['info']).then(
    ({ code }) => code === 0,
    () => false,
  );
  if (!hasDocker)
    throw new Error('kind needs a running Docker engine. Without one, try: npm run e2e -- --provider local');
  const kind = await program('kind');
  const name = `endpointer-e2e-${process.pid}`;
  const folder = mkdtempSync(join(tmpdir(), 'endpointer-'));
  // With its own kubeconfig, kind neither reads nor changes the caller's.
  const kubeconfig = join(folder, 'kubeconfig');
  const options = { stdio: 'inherit', env: { ...process.env, KUBECONFIG: kubeconfig } } as const;
  process.on('exit', () => {
    spawnSync(kind, ['delete', 'cluster', '--name', name], options);
    rmSync(folder, { recursive: true, force: true });
  });
  await succeed('docker', ['build', '--tag', IMAGE, '.'], options);
  await succeed(
    kind,
    ['create', 'cluster', '--name', name, '--config', 'hack/e2e/kind.yaml', '--wait', '3m'],
    options,
  );
  await succeed(kind, ['load', 'docker-image', IMAGE, '--name', name], options);
  return {
    kubeconfig,
    controllersHandle: `docker:${name}-control-plane`,
    collectLogs: (logs) => run(kind, ['export', 'logs', logs, '--name', name], options),
  };
}
