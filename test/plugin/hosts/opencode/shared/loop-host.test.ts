import { expect, test } from 'vitest';
import { requirePlugin } from '../../../../../plugin/hosts/opencode/shared/loop-host.ts';

test('a host that has loaded the project without the plugin is named at once, with the cure', async () => {
  const listings = [undefined, [{ name: 'init' }]];
  await expect(requirePlugin(async () => listings.shift())).rejects.toThrow(
    'OpenCode has not loaded the lmas plugin. Run `lmas install`',
  );
});
