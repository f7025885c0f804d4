import { test } from 'vitest';
import { CYCLE, Trial } from '../../hack/lab/trial.ts';

test.for(['annotated', 'all'])(
  'in scope %s, random histories keep every promise under every fault',
  async (scope, { onTestFinished }) => {
    const trial = await Trial.start(scope, 12);
    onTestFinished(() => trial.close(), 60_000);
    for (let round = 0; round < CYCLE; round++) await trial.round();
    await trial.rest();
    await trial.finish();
  },
);
