import { findOnPath } from '../../runtime/process/exec.ts';
import { checkInstalled, type Finding, type HostSetup, ok } from '../setup/host-setup.ts';
import { installedPackage } from '../setup/installed-copy.ts';
import type { JsonConfig } from '../setup/json-config.ts';
import type { Step } from '../setup/steps.ts';
import { everyConfig, PLUGIN_KEYS, pluginName, pluginNames, serverConfigs, tuiConfigs } from './config-files.ts';
import { findConflicts } from './conflicts.ts';
import { findOpenCode } from './find.ts';
import { probeLiveServer, probePrivateServer } from './probe.ts';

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
    yield ok(`Version ${program.version} is at ${program.path}.`);
    yield checkInstalled(openCodeSetup, register(program.major));
    yield* findConflicts(program.major);
    yield await probePrivateServer(program, options);
  },
};

function register(major: 1 | 2): Step[] {
  return [addEntry(serverConfigs(major)), ...(major === 1 ? [addEntry(tuiConfigs())] : [])];
}

/** Under OpenCode 1 a later file's list replaces an earlier one's, so the entry joins the last list there is. */
function addEntry(configs: JsonConfig[]): Step {
  const keyIn = (config: JsonConfig): string | undefined => PLUGIN_KEYS.find((key) => config.get(key) !== undefined);
  const config = configs.findLast(keyIn) ?? (configs.at(-1) as JsonConfig);
  const key = keyIn(config) ?? 'plugin';
  if (!pluginNames(config).includes(installedPackage())) config.addItem(key, installedPackage());
  return config.toStep(`Add ${JSON.stringify(installedPackage())} to "${key}" in ${config.path}`);
}

function removeEntry(config: JsonConfig): Step {
  for (const key of PLUGIN_KEYS) config.removeItems(key, (entry) => pluginName(entry) === installedPackage());
  return config.toStep(`Remove ${JSON.stringify(installedPackage())} from ${config.path}`);
}
