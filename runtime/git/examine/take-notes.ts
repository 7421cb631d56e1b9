import { realpathSync } from 'node:fs';
import { join, relative } from 'node:path';
import * as z from 'zod';
import { isRuleFile } from '../../../machines/node/concerns/changed-rules.ts';
import { configAt } from '../../../machines/node/concerns/checks/configs.ts';
import { mixedFileAt } from '../../../machines/node/concerns/checks/mixed-files.ts';
import { isGenerated } from '../../../machines/node/concerns/generated.ts';
import { describeProgram, ignoreRule } from '../../../machines/node/concerns/hidden-work.ts';
import { NO_NOTES, type Notes } from '../../../machines/node/concerns/notes.ts';
import { parseJson } from '../../json.ts';
import { isSecretFile } from '../../secrets.ts';
import { pace } from '../pace.ts';
import { filesUnder, hashOf, ifReadable, smallText } from './disk.ts';
import type { GitState } from './git-state.ts';
import type { NoteStore } from './note-store.ts';

const SETTINGS_FOLDER = /(^|\/)\.(claude|opencode|codex|agents|todolist-loop|cargo|mvn)\/(.*\/)?$/;
const Package = z.object({ name: z.string(), version: z.string() });

/** The notes of a checkpoint, other than `missing` and `ignoredChecks`. `state` is undefined outside git. */
export async function takeNotes(folder: string, state: GitState | undefined, store: NoteStore): Promise<Notes> {
  const { excludeFiles, ...fromGit } = state ?? { excludeFiles: [] };
  const notes: Notes = { ...NO_NOTES, ...fromGit, ignored: [], rules: { ...state?.rules }, configs: {}, programs: {} };
  const ignoreFiles = [...excludeFiles];
  const modules = new Set(['node_modules/']);
  for (const entry of state?.ignored ?? []) {
    await pace();
    if (entry.endsWith('/node_modules/')) modules.add(entry);
    if (isGenerated(entry)) continue;
    notes.ignored.push(entry);
    for (const path of SETTINGS_FOLDER.test(entry) ? filesUnder(folder, entry) : [entry]) {
      const file = `${folder}/${path}`;
      if (file.endsWith('/.gitignore')) ignoreFiles.push(file);
      // Any YAML file may be the graph.
      if (isRuleFile(path) || /\.ya?ml$/.test(path)) notes.rules[path] = hashOf(file) ?? '';
      if (configAt(path) || file.endsWith('/.npmrc')) notes.configs[path] = store.save(settingsIn(file));
    }
  }
  notes.ignoreRules = ignoreFiles.flatMap((file) =>
    (smallText(file) ?? '').split('\n').map((line) => ignoreRule(file, line)),
  );
  for (const path of [...modules].flatMap((installed) => filesUnder(folder, `${installed}.bin`))) {
    await pace();
    const program = installedProgram(folder, join(folder, path));
    if (program !== undefined) notes.programs[path] = program;
  }
  return notes;
}

function settingsIn(file: string): string {
  const text = smallText(file) ?? '';
  // The rest of an .npmrc may be a token, which must not be copied.
  return isSecretFile(file) ? [...(mixedFileAt(file)?.format.parts(text).values() ?? [])].join('') : text;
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
