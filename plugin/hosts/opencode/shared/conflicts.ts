import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import * as z from 'zod';
import { explain } from '../../../../runtime/errors.ts';
import { listFolder } from '../../../../runtime/log/store.ts';
import { realWorld } from '../../../../runtime/system/world.ts';
import { type Finding, warn } from '../../../setup/host-setup.ts';
import { installedPackage } from '../../../setup/installed-copy.ts';
import { JsonConfig } from '../../../setup/json-config.ts';
import { configDir, packageOf, pluginNames, serverConfigs } from './config-files.ts';

const REPLACED = 'let-my-agent-sleep';
const CONTINUATION = /continuation|^(ralph-loop|ulw-loop|ultrawork|start-work|atlas)$/;
const OhMyOpenAgentList = z.array(z.string()).catch([]);

/** What else in the user's OpenCode setup gets in the way. None of it is ours to change. */
export function findConflicts(major: 1 | 2): Finding[] {
  return [
    ...serverConfigs(major).flatMap(conflictingEntries),
    ...replacedFiles(),
    ...ohMyOpenAgentFiles().flatMap(turnedOff),
  ];
}

function conflictingEntries(config: JsonConfig): Finding[] {
  const isConflicting = (name: string): boolean => {
    const packageName = packageOf(config, name);
    return name !== installedPackage() && (packageName === 'lmas' || packageName.includes(REPLACED));
  };
  return pluginNames(config)
    .filter(isConflicting)
    .map((name) => warn(`${config.path} also lists "${name}", whose tools have the same names.`, 'Remove that entry.'));
}

function replacedFiles(): Finding[] {
  return ['plugin', 'plugins', 'skill', 'skills']
    .flatMap((folder) => listFolder(realWorld, join(configDir(), folder)).map((name) => join(folder, name)))
    .filter((path) => path.includes(REPLACED))
    .map((path) => warn(`${join(configDir(), path)} is from Let My Agent Sleep, which lmas replaces.`, 'Delete it.'));
}

function ohMyOpenAgentFiles(): string[] {
  return [join(homedir(), '.omo', 'omo'), join(configDir(), 'oh-my-openagent'), join(configDir(), 'oh-my-opencode')]
    .flatMap((stem) => [`${stem}.json`, `${stem}.jsonc`])
    .filter((path) => existsSync(path));
}

function turnedOff(path: string): Finding[] {
  try {
    const config = new JsonConfig(path);
    const names = ['disabled_hooks', 'disabled_skills']
      .flatMap((key) => [config.get(key), config.get('[opencode]', key)])
      .flatMap((list) => OhMyOpenAgentList.parse(list))
      .filter((name) => CONTINUATION.test(name));
    if (names.length === 0) return [];
    const what = `${path} turns off Oh My OpenAgent's ${names.join(', ')}, as Let My Agent Sleep 0.3.0 once did.`;
    return [warn(what, 'lmas does not need that, so turn it on again unless you chose it.')];
  } catch (error) {
    return [{ level: 'warn', message: explain(error) }];
  }
}
