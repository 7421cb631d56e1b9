import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import * as z from 'zod';
import { JsonConfig } from '../setup/json-config.ts';

/** OpenCode 2 reads both keys. OpenCode 1 refuses a file that has `plugins`. */
export const PLUGIN_KEYS = ['plugins', 'plugin'];

const PluginEntry = z.union([
  z.string(),
  z.tuple([z.string()], z.unknown()).transform(([name]) => name),
  z.object({ package: z.string() }).transform((entry) => entry.package),
]);

export function configDir(): string {
  return resolve(process.env.OPENCODE_CONFIG_DIR || defaultConfigDir());
}

/** The files that may list the plugin's server half, in the order in which OpenCode reads them. */
export function serverConfigs(major: 1 | 2 = 1): JsonConfig[] {
  const named = process.env.OPENCODE_CONFIG || process.env.OPENCODE_CONFIG_FILE;
  if (named) return [open(resolve(named), 'config')];
  const readsLegacyFile = major === 1 && configDir() === defaultConfigDir();
  const names = [...(readsLegacyFile ? ['config.json'] : []), 'opencode.json', 'opencode.jsonc'];
  return candidates(names, 'opencode.json', 'config');
}

/** The same for the TUI half under OpenCode 1. OpenCode 2 loads both halves from one entry. */
export function tuiConfigs(): JsonConfig[] {
  const named = process.env.OPENCODE_TUI_CONFIG;
  return named ? [open(resolve(named), 'tui')] : candidates(['tui.json', 'tui.jsonc'], 'tui.json', 'tui');
}

/** The package name or the path in a plugin entry, with or without options. */
export function pluginName(entry: unknown): string {
  const name = PluginEntry.catch('').parse(entry);
  return (name.startsWith('file:///') ? fileURLToPath(name) : name).replace(/\/$/, '');
}

export function pluginNames(config: JsonConfig): string[] {
  return PLUGIN_KEYS.flatMap((key) => config.list(key)).map(pluginName);
}

function defaultConfigDir(): string {
  return join(process.env.XDG_CONFIG_HOME || join(homedir(), '.config'), 'opencode');
}

/** Those that exist, or else the one to create. */
function candidates(names: string[], fallback: string, schema: string): JsonConfig[] {
  const existing = names.map((name) => open(join(configDir(), name), schema)).filter((config) => config.exists);
  return existing.length > 0 ? existing : [open(join(configDir(), fallback), schema)];
}

function open(path: string, schema: string): JsonConfig {
  return new JsonConfig(path, `{\n  "$schema": "https://opencode.ai/${schema}.json"\n}\n`);
}
