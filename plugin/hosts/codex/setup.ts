import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { LmasError } from '../../../runtime/errors.ts';
import { readText } from '../../../runtime/system/files.ts';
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
import { shellSkills } from '../../setup/skills.ts';
import { changeFile, type Step } from '../../setup/steps.ts';
import { findProgram } from '../shared/program.ts';
import { codexHome } from './adapter.ts';

const SKILL = 'let-my-agent-sleep';
const MARK = '<!-- Written by lmas install, which replaces this file. -->';

/** Codex needs only the skills. A rule that lets `lmas start` out of the sandbox would let every command out. */
export const codexSetup: HostSetup = {
  name: 'codex',
  title: 'Codex',
  restart: 'Start a new Codex thread.',
  install,

  uninstall: () =>
    shellSkills('codex').map(([name]) => ({
      summary: `Delete ${skillPath(name)}`,
      changes: isForeignSkill(name) ? [] : changeFile(skillPath(name), undefined),
      owned: dirname(skillPath(name)),
    })),

  async *doctor(): AsyncIterable<Finding> {
    const { path, version } = await findProgram('codex', 'Codex');
    yield ok(`Version ${version} is at ${path}.`);
    yield checkInstalled(codexSetup, install({}));
    const replaced = join(homedir(), '.agents', 'skills', SKILL);
    if (existsSync(replaced)) yield warn(`${replaced} is from Let My Agent Sleep, which lmas replaces.`, 'Delete it.');
    const { stdout } = await exec(path, ['queue', '--help']);
    if (!stdout.includes('--thread')) yield fail('It has no `codex queue`, which a wake needs.', 'Upgrade Codex.');
    yield await probeSkill(path);
  },
};

function install({ force = false }): Step[] {
  return shellSkills('codex').map(([name, text]) => {
    const path = skillPath(name);
    if (isForeignSkill(name) && !force) {
      throw new LmasError(`${path} was not written by lmas.`, 'Replace it with `lmas install --agent codex --force`.');
    }
    return { summary: `Write ${path}`, changes: changeFile(path, `${text}\n${MARK}\n`) };
  });
}

/** Asks Codex what it would send to a model, without sending it. */
function probeSkill(codex: string): Promise<Finding> {
  return inScratchFolder(async (cwd) => {
    const { stdout, failure } = await exec(codex, ['debug', 'prompt-input'], { cwd, timeoutMs: 120_000 });
    if (stdout.includes(`${SKILL}/SKILL.md`)) return ok('It offers the skill to its model.');
    return fail(
      `It does not offer the skill to its model${failure ? `: ${clip(failure, 200)}` : ''}.`,
      'Run `lmas install --agent codex`, and check that config.toml does not turn the skill off.',
    );
  });
}

function isForeignSkill(name: string): boolean {
  return readText(skillPath(name))?.includes(MARK) === false;
}

/** Not in ~/.agents/skills, where OpenCode 2 would find it too, and prefer it to its own skill of that name. */
function skillPath(name: string): string {
  return join(codexHome(process.env), 'skills', name, 'SKILL.md');
}
