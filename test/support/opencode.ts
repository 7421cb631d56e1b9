import { afterAll, beforeAll, describe } from 'vitest';
import { createOpenCode, type OpenCode, type OpenCodeOptions } from '../../fixtures/hosts/opencode.ts';

/**
 * Declares the same tests for OpenCode 1 and 2. They share one server, started before the first unless `start` is
 * false. Pass `-t "OpenCode 2"` to vitest to run one host's.
 */
export function onEachOpenCode(options: OpenCodeOptions & { start?: boolean }, tests: (host: OpenCode) => void) {
  for (const version of [1, 2] as const) {
    describe(`OpenCode ${version}`, async () => {
      const host = await createOpenCode(version, options);
      if (options.start !== false) beforeAll(() => host.start());
      afterAll(() => host.dispose());
      tests(host);
    });
  }
}
