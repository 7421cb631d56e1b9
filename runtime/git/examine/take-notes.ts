import { realpathSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import * as z from 'zod';
import { isRuleFile } from '../../../machines/node/concerns/changed-rules.ts';
import { configAt } from '../../../machines/node/concerns/checks/configs.ts';
import { mixedFileAt } from '../../../machines/node/concerns/checks/mixed-files.ts';
import { isGenerated } from '../../../machines/node/concerns/generated.ts';
import { describeProgram, ignoreRule } from '../../../machines/node/concerns/hidden-work.ts';
import { type Facts, type Notes, notesFrom, setOf } from '../../../machines/node/concerns/notes.ts';
import { parseJson } from '../../json.ts';
import { isSecretFile } from '../../secrets.ts';
import { filesUnder, hashOf, ifReadable, smallText } from './disk.ts';
import type { GitState } from './git-state.ts';
import type { NoteStore } from './note-store.ts';

const SETTINGS_FOLDER = /(^|\/)\.(claude|opencode|codex|agents|todolist-loop|cargo|mvn)\/(.*\/)?$/;
const Package = z.object({ name: z.string(), version: z.string() });

/** The notes of a checkpoint. `state` is undefined outside git, where snapshots hold all but installed packages. */
export function takeNotes(folder: string, state: GitState | undefined, missing: string[], store: NoteStore): Notes {
  const all = state?.ignored ?? [];
  const ignored = all.filter((path) => !isGenerated(path));
  const files = ignored.flatMap((path) => (SETTINGS_FOLDER.test(path) ? filesUnder(folder, path) : path));
  const factsOf = (paths: string[], describe: (file: string) => string | undefined): Facts =>
    Object.fromEntries(paths.map((path) => [path, describe(join(folder, path))]).filter(([, value]) => value));
  const saveText = (file: string): string | undefined => {
    const text = smallText(file);
    if (text === undefined) return undefined;
    // The rest of an .npmrc may be a token, which must not be copied.
    const settings = isSecretFile(file) ? (mixedFileAt('.npmrc')?.format.parts(text).values() ?? []) : [text];
    return store.save([...settings].join(''));
  };
  const ignoreFiles = [...(state?.excludeFiles ?? []), ...files.filter((path) => /(^|\/)\.gitignore$/.test(path))];
  const ignoreRules = ignoreFiles
    .map((file) => resolve(folder, file))
    .flatMap((file) => (smallText(file) ?? '').split('\n').map((line) => ignoreRule(file, line)));
  // Any YAML file may be the graph.
  const rules = files.filter((path) => isRuleFile(path) || /\.ya?ml$/.test(path));
  const configs = files.filter((path) => configAt(path) || /(^|\/)\.npmrc$/.test(path));
  const modules = new Set(['node_modules/', ...all.filter((path) => path.endsWith('/node_modules/'))]);
  const programs = [...modules].flatMap((path) => filesUnder(folder, `${path}.bin`));
  return {
    ...notesFrom(() => ({})),
    ...(state && { git: state.git, stashes: state.stashes, uncommitted: state.uncommitted, skipped: state.skipped }),
    ignored: setOf(ignored),
    ignoreRules: setOf(ignoreRules),
    rules: { ...state?.rules, ...factsOf(rules, hashOf) },
    configs: factsOf(configs, saveText),
    programs: factsOf(programs, (file) => installedProgram(folder, file)),
    missing: setOf(missing),
  };
}

/** Undefined for a link to one of the project's own programs, which snapshots hold. */
function installedProgram(folder: string, link: string): string | undefined {
  const file = ifReadable(() => realpathSync(link));
  if (file === undefined || !/^\.\.\/|node_modules\//.test(relative(folder, file))) return undefined;
  const hash = hashOf(file) ?? '';
  // pnpm writes a script in place of a link, and puts the package's version in it.
  if (smallText(file)?.startsWith('#!/bin/sh\nbasedir=')) return describeProgram(hash, hash);
  const root = /^.*\/node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0];
  const owner = root === undefined ? undefined : parseJson(Package, smallText(join(root, 'package.json')));
  return describeProgram(owner && `${owner.name}@${owner.version}`, hash);
}
