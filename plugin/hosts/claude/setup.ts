import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { LmasError } from '../../../runtime/errors.ts';
import { packagePath } from '../../../runtime/package.ts';
import { exec } from '../../../runtime/system/process/exec.ts';
import { clip } from '../../../runtime/text.ts';
import {
  checkInstalled,
  type Finding,
  fail,
  type HostSetup,
  inScratchFolder,
  ok,
  warn,
} from '../../setup/host-setup.ts';
import { fillIn, installDir } from '../../setup/installed-copy.ts';
import { JsonConfig } from '../../setup/json-config.ts';
import { shellSkills } from '../../setup/skills.ts';
import { changeFolder, filesUnder, type Step } from '../../setup/steps.ts';
import { findProgram } from '../shared/program.ts';
import { findLogin } from './check.ts';
import { configDir } from './files.ts';

const PLUGIN = 'openclaude-loop';
const MARKETPLACE = 'lmas';
const PLUGIN_ID = `${PLUGIN}@${MARKETPLACE}`;
const TEMPLATE = 'plugin/hosts/claude/plugin';

/** Two settings are all that Claude Code needs. `claude plugin install` would rewrite the whole file to add them. */
export const claudeSetup: HostSetup = {
  name: 'claude',
  title: 'Claude Code',
  restart: 'Restart Claude Code.',
  install,

  uninstall(): Step[] {
    const settings = openConfig('settings.json');
    const folder = changeFolder(`Delete ${marketplaceDir()}`, marketplaceDir());
    if (hasForeignMarketplace(settings)) return [folder];
    settings.removeMember('enabledPlugins', PLUGIN_ID);
    settings.removeMember('extraKnownMarketplaces', MARKETPLACE);
    // Claude Code's own notes on what it has loaded, which would point at a folder that is gone.
    const marketplaces = openConfig('plugins/known_marketplaces.json');
    marketplaces.removeKey(MARKETPLACE);
    const plugins = openConfig('plugins/installed_plugins.json');
    plugins.removeMember('plugins', PLUGIN_ID);
    return [
      ...[settings, marketplaces, plugins].map((config) => config.toStep(`Remove ${PLUGIN_ID} from ${config.path}`)),
      folder,
    ];
  },

  async *doctor(): AsyncIterable<Finding> {
    const { path, version } = await findProgram('claude', 'Claude Code');
    yield ok(`Version ${version} is at ${path}.`);
    yield checkInstalled(claudeSetup, install({ force: true }));
    yield* findReplaced();
    yield await probeHooks(path);
    yield* await findBilledKey();
  },
};

function install({ force = false }): Step[] {
  const settings = openConfig('settings.json');
  if (hasForeignMarketplace(settings) && !force) {
    throw new LmasError(`${settings.path} has another marketplace named ${MARKETPLACE}.`, 'Add --force to replace it.');
  }
  if (!hasOurMarketplace(settings)) {
    const source = { source: 'directory', path: marketplaceDir() };
    settings.setMember('extraKnownMarketplaces', MARKETPLACE, { source });
  }
  settings.setMember('enabledPlugins', PLUGIN_ID, true);
  return [
    changeFolder(`Write the plugin ${PLUGIN} to ${marketplaceDir()}`, marketplaceDir(), marketplaceFiles()),
    settings.toStep(`Add ${PLUGIN_ID} to "enabledPlugins" and "extraKnownMarketplaces" in ${settings.path}`),
  ];
}

function hasOurMarketplace(settings: JsonConfig): boolean {
  return settings.get('extraKnownMarketplaces', MARKETPLACE, 'source', 'path') === marketplaceDir();
}

function hasForeignMarketplace(settings: JsonConfig): boolean {
  return settings.get('extraKnownMarketplaces', MARKETPLACE) !== undefined && !hasOurMarketplace(settings);
}

function marketplaceFiles(): Map<string, string> {
  const marketplace = {
    name: MARKETPLACE,
    owner: { name: 'lmas' },
    description: 'Written by lmas install',
    plugins: [{ name: PLUGIN, source: './plugin' }],
  };
  return new Map([
    ['.claude-plugin/marketplace.json', `${JSON.stringify(marketplace, null, 2)}\n`],
    ...shellSkills('claude').map(([name, text]) => [`plugin/skills/${name}/SKILL.md`, text] as const),
    ...filesUnder(packagePath(TEMPLATE)).map((file) => [`plugin/${file}`, fillIn(`${TEMPLATE}/${file}`)] as const),
  ]);
}

function findReplaced(): Finding[] {
  const settings = openConfig('settings.json');
  const plugins = Object.entries(settings.get('enabledPlugins') ?? {})
    .filter(([id, isEnabled]) => isEnabled && id !== PLUGIN_ID && /^(openclaude-loop|let-my-agent-sleep)@/.test(id))
    .map(([id]) =>
      warn(`The plugin ${id}, which lmas replaces, is enabled.`, `Run \`claude plugin uninstall ${id}\`.`),
    );
  const skill = join(configDir(), 'skills', 'let-my-agent-sleep');
  if (!existsSync(skill)) return plugins;
  return [...plugins, warn(`${skill} is from Let My Agent Sleep, which lmas replaces.`, 'Delete it.')];
}

/** `--init-only` runs the hooks of a session start and exits. Ours creates the state folder of lmas, here a new one. */
function probeHooks(claude: string): Promise<Finding> {
  return inScratchFolder(async (scratch) => {
    const env = { ...process.env, XDG_STATE_HOME: scratch };
    const { failure } = await exec(claude, ['--init-only'], { cwd: scratch, env, timeoutMs: 120_000 });
    if (existsSync(join(scratch, 'lmas'))) return ok('It loaded the plugin and ran its hook.');
    return fail(
      `It did not run the plugin's hook${failure ? `: ${clip(failure, 200)}` : ''}.`,
      'Run `lmas install --agent claude`, and check that no setting such as disableAllHooks turns hooks off.',
    );
  });
}

/** A key that is left in the environment is billed in place of a subscription, for every turn of a loop. */
async function findBilledKey(): Promise<Finding[]> {
  const { apiKeySource } = (await findLogin({ cwd: '/', env: process.env })) ?? {};
  return apiKeySource ? [ok(`Its requests are billed to the key from ${apiKeySource}, not to a subscription.`)] : [];
}

function marketplaceDir(): string {
  return join(installDir(), 'marketplace');
}

function openConfig(name: string): JsonConfig {
  return new JsonConfig(join(configDir(), name));
}
