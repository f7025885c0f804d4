import { runToItsEnd } from '../../lab/process.ts';

export const isSealed = () => process.env.ENDPOINTER_SEALED === 'true';

/** Runs this program again, inside seal.sh. Returns its exit code. */
export function runSealed() {
  const again = [process.execPath, ...process.execArgv, ...process.argv.slice(1)];
  return runToItsEnd('bash', ['hack/e2e/offline/seal.sh', ...again]);
}
