import { defineConfig } from 'vitest/config';

const project = (name, options) => ({ test: { name, include: [`test/${name}/**/*.test.ts`], ...options } });

export default defineConfig({
  test: {
    // Most integration tests wait on a server, so more of them than there are cores can run at once.
    maxWorkers: 3,
    maxConcurrency: 6,
    projects: [
      project('unit', { testTimeout: 120_000 }),
      project('integration', {
        globalSetup: 'test/support/install.ts',
        testTimeout: 240_000,
        hookTimeout: 180_000,
      }),
      project('alerts', { testTimeout: 60_000 }),
      project('e2e', { testTimeout: 600_000, hookTimeout: 600_000 }),
    ],
  },
});
