import { defineConfig } from 'vitest/config';

// The limits only end a test that would never finish. No test depends on how long a step takes.
const patience = (ms: number) => ({
  testTimeout: 3 * ms,
  hookTimeout: 3 * ms,
  expect: { poll: { timeout: ms, interval: 25 } },
  setupFiles: ['test/support/isolate.ts'],
});

export default defineConfig({
  test: {
    globalSetup: ['test/support/bundle.ts'],
    maxWorkers: 3,
    projects: [
      {
        test: {
          name: 'unit',
          include: ['test/**/*.test.ts'],
          exclude: ['test/{hosts,slurm}/**'],
          // Loading the source anew for each file would be a quarter of the time.
          isolate: false,
          ...patience(30_000),
        },
      },
      { test: { name: 'hosts', include: ['test/hosts/**/*.test.ts'], ...patience(90_000) } },
      { test: { name: 'slurm', include: ['test/slurm/**/*.test.ts'], ...patience(120_000) } },
    ],
  },
});
