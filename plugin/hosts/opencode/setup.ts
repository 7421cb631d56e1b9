import { findOnPath } from '../../../runtime/system/process/exec.ts';
import { checkInstalled, type Finding, type HostSetup, ok } from '../../setup/host-setup.ts';
import { installedPackage } from '../../setup/installed-copy.ts';
import type { JsonConfig } from '../../setup/json-config.ts';
import type { Step } from '../../setup/steps.ts';
import { probeLiveServer, probePrivateServer } from './probe.ts';
import { everyConfig, PLUGIN_KEYS, pluginName, serverConfigs, tuiConfigs } from './shared/config-files.ts';
import { findConflicts } from './shared/conflicts.ts';
import { findOpenCode, requireSupported } from './shared/find.ts';

export const openCodeSetup: HostSetup = {
  name: 'opencode',
  title: 'OpenCode',
  restart: 'Restart OpenCode.',

  // What suits OpenCode 1 suits OpenCode 2 as well, so it is the choice when there is no program to ask.
  install: async () => register(findOnPath('opencode') ? (await findOpenCode()).major : 1),

  uninstall: () => everyConfig().map(removeEntry),

  async *doctor(options): AsyncIterable<Finding> {
    if (options.serverUrl) return yield await probeLiveServer(options.serverUrl, options);
    const program = await findOpenCode();
    requireSupported(program.version);
    yield ok(`Version ${program.version} is at ${program.path}.`);
    yield checkInstalled(openCodeSetup, register(program.major));
    yield* findConflicts(program.major);
    yield await probePrivateServer(program, options);
  },
};

function register(major: 1 | 2): Step[] {
  if (major === 2) return [addEntry(serverConfigs(2), PLUGIN_KEYS)];
  return [addEntry(serverConfigs(1), ['plugin']), addEntry(tuiConfigs(), ['plugin'])];
}

/** Under OpenCode 1 a later file's list replaces an earlier one's, so the entry joins the last list there is. */
function addEntry(configs: JsonConfig[], keys: string[]): Step {
  const keyIn = (config: JsonConfig): string | undefined => keys.find((key) => config.get(key) !== undefined);
  const config = configs.findLast(keyIn) ?? (configs.at(-1) as JsonConfig);
  const key = keyIn(config) ?? 'plugin';
  if (!keys.some((listed) => config.list(listed).some(isOurs))) config.addItem(key, installedPackage());
  return config.toStep(`Add ${JSON.stringify(installedPackage())} to "${key}" in ${config.path}`);
}

function removeEntry(config: JsonConfig): Step {
  for (const key of PLUGIN_KEYS) config.removeItems(key, isOurs);
  return config.toStep(`Remove ${JSON.stringify(installedPackage())} from ${config.path}`);
}

function isOurs(entry: unknown): boolean {
  return pluginName(entry) === installedPackage();
}
