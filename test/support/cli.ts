import { BIN } from '../../hack/lab/endpointer.ts';
import { run, type RunOptions } from '../../hack/lab/process.ts';

/** Runs the built CLI. It sees no kubeconfig and no cluster but those that the test names. */
export async function cli(args: string[], options: RunOptions = {}) {
  const env = { PATH: process.env.PATH, HOME: '/nonexistent', ...options.env };
  const result = await run(process.execPath, [BIN, ...args], { ...options, env });
  return {
    ...result,
    get json() {
      if (result.stdout === '') throw new Error(`no output: ${result.stderr}`);
      return JSON.parse(result.stdout);
    },
  };
}
