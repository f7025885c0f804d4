import { defineConfig } from 'vitest/config';
import { BaseSequencer } from 'vitest/node';

/** These files mostly wait for real timeouts. They start first, so that the others use the cores meanwhile. */
const WAITING = /(integration|slow)\/(faults|tenants|demand|stale-views|releases|replicas)\./;

class WaitingFirst extends BaseSequencer {
  async sort(files) {
    const waits = ({ moduleId }) => Number(WAITING.test(moduleId));
    return (await super.sort(files)).sort((a, b) => waits(b) - waits(a));
  }
}

const WITH_SERVERS = { setupFiles: 'test/support/clean-up.ts', testTimeout: 240_000, hookTimeout: 180_000 };
const ON_SHARED_PLANES = { ...WITH_SERVERS, globalSetup: 'test/support/shared-planes.ts' };

const project = (name, options) => ({ test: { name, include: [`test/${name}/**/*.test.ts`], ...options } });

// The servers under test are written in Go. With this, they spend a little memory to collect garbage far less often.
process.env.GOGC ??= '400';

export default defineConfig({
  test: {
    // Most integration tests wait on a server, so more of them than there are cores can run at once.
    maxWorkers: 4,
    maxConcurrency: 6,
    sequence: { sequencer: WaitingFirst },
    projects: [
      project('unit', { testTimeout: 120_000, isolate: false }),
      project('integration', ON_SHARED_PLANES),
      project('slow', ON_SHARED_PLANES),
      project('long', { ...WITH_SERVERS, testTimeout: 480_000, fileParallelism: false }),
      project('databases', { ...WITH_SERVERS, testTimeout: 480_000, fileParallelism: false }),
      project('alerts', { testTimeout: 60_000 }),
      project('e2e', { testTimeout: 600_000, hookTimeout: 600_000 }),
    ],
  },
});
