// `npm run test:databases [-- FILTER]`: runs test/databases in a sealed network.
import { runToItsEnd } from '../lab/process.ts';
import { enterSeal } from './sealed.ts';

await enterSeal();
process.exit(
  await runToItsEnd('node_modules/.bin/vitest', ['run', '--project=databases', ...process.argv.slice(2)]),
);
