import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import * as z from 'zod';
import { parseJson } from '../../../../runtime/json.ts';
import { readText } from '../../../../runtime/system/files.ts';
import { JsonConfig } from '../../../setup/json-config.ts';

/** OpenCode 2 reads both keys. OpenCode 1 ignores `plugins`. */
export const PLUGIN_KEYS = ['plugins', 'plugin'];

const SERVER_FILES = ['opencode.json', 'opencode.jsonc'];
const OLD_NAME = 'config.json';
const TUI_FILES = ['tui.json', 'tui.jsonc'];

const Options = z.looseObject({}).optional().catch(undefined);

const PluginEntry = z
  .union([
    z.object({ package: z.string(), options: Options }),
    z.string().transform((name) => ({ package: name, options: undefined })),
    z.tuple([z.string(), Options], z.unknown()).transform(([name, options]) => ({ package: name, options })),
  ])
  .catch({ package: '', options: undefined });

export function configDir(): string {
  return resolve(process.env.OPENCODE_CONFIG_DIR || defaultConfigDir());
}

/** The files in use that may list the plugin's server half, in the order in which OpenCode reads them. */
export function serverConfigs(major: 1 | 2): JsonConfig[] {
  const named = namedServerConfig();
  if (named) return [open(resolve(named), 'config')];
  const readsOldName = major === 1 && configDir() === defaultConfigDir();
  return candidates(readsOldName ? [OLD_NAME, ...SERVER_FILES] : SERVER_FILES, 'opencode.json', 'config');
}

/** The same for the TUI half under OpenCode 1. OpenCode 2 loads both halves from one entry. */
export function tuiConfigs(): JsonConfig[] {
  const named = process.env.OPENCODE_TUI_CONFIG;
  return named ? [open(resolve(named), 'tui')] : candidates(TUI_FILES, 'tui.json', 'tui');
}

/** In use or not, since the environment may have been different when lmas was installed. */
export function everyConfig(): JsonConfig[] {
  const named = [namedServerConfig(), process.env.OPENCODE_TUI_CONFIG].flatMap((path) => (path ? resolve(path) : []));
  const usual = [defaultConfigDir(), configDir()].flatMap((dir) =>
    [OLD_NAME, ...SERVER_FILES, ...TUI_FILES].map((name) => join(dir, name)),
  );
  return [...new Set([...usual, ...named])].map((path) => new JsonConfig(path));
}

/** The package name or the path in a plugin entry, with or without options. */
export function pluginName(entry: unknown): string {
  const name = PluginEntry.parse(entry).package;
  return (name.startsWith('file:///') ? fileURLToPath(name) : name).replace(/\/$/, '');
}

export function optionsOf(entry: unknown): Record<string, unknown> | undefined {
  return PluginEntry.parse(entry).options;
}

export function pluginNames(config: JsonConfig): string[] {
  return PLUGIN_KEYS.flatMap((key) => config.list(key)).map(pluginName);
}

/** The package that a plugin entry names, by its path or by a spec such as `lmas@git+URL`. */
export function packageOf(config: JsonConfig, name: string): string {
  const manifest = readText(join(resolve(dirname(config.path), name), 'package.json'));
  return parseJson(z.object({ name: z.string() }), manifest)?.name ?? name.replace(/(?<=.)@.*/, '');
}

function namedServerConfig(): string | undefined {
  return process.env.OPENCODE_CONFIG || process.env.OPENCODE_CONFIG_FILE;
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
