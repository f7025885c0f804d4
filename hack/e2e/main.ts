// `npm run e2e [-- --provider local]`: makes a cluster, runs test/e2e against it, and deletes it.
import { parseArgs } from 'node:util';
import { cleanUpOnSignals, run } from '../lab/process.ts';
import { program } from '../programs.ts';
import { startKind } from './kind.ts';
import { prepareLocal, startLocal } from './local.ts';

const LOGS = 'e2e-logs';

async function main() {
  const { provider: name } = parseArgs({ options: { provider: { type: 'string', default: 'kind' } } }).values;
  if (name !== 'kind' && name !== 'local') throw new Error(`--provider is kind or local, not "${name}"`);
  for (const tool of ['kubectl', 'helm'] as const) await program(tool);
  const sealedAddress = process.env.SEALED_ADDRESS;
  if (name === 'local' && !sealedAddress) {
    await prepareLocal();
    const again = [process.execPath, ...process.execArgv, ...process.argv.slice(1)];
    return (await run('bash', ['hack/e2e/seal.sh', ...again], { stdio: 'inherit' })).code;
  }
  cleanUpOnSignals();
  const provider = name === 'local' ? await startLocal(sealedAddress!) : await startKind();
  const env = {
    ...process.env,
    KUBECONFIG: provider.kubeconfig,
    E2E_KUBECONFIG: provider.kubeconfig,
    E2E_CONTROLLERS: provider.controllersHandle,
  };
  const { code } = await run(
    'node_modules/.bin/vitest',
    ['run', '--project=e2e', '--bail=1', '--reporter=verbose'],
    { env, stdio: 'inherit' },
  );
  if (code !== 0) {
    await provider.collectLogs(LOGS);
    console.error(`The cluster's logs are in ${LOGS}/.`);
  }
  return code;
}

process.exit(
  await main().then(
    (code) => code ?? 1,
    (error) => (console.error(error.message), 2),
  ),
);
