import { existsSync, mkdirSync, realpathSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { LmasError } from '../errors.ts';
import { replaceFile } from '../system/replace-file.ts';
import { readSource, type Source } from './propose.ts';
import { findGraph, USUAL_FILES } from './read.ts';

/** `source` and `output` are as the user typed them in `cwd`. */
export type BuildRequest = { root: string; cwd: string; source: string; output?: string; force?: boolean };

/** `name` is the path of the graph from the folder that the user is in. */
export type Build = { source: Source; path: string; name: string; force: boolean };

/** Refuses what can be refused before a model is paid for. */
export function prepareBuild({ root, cwd, output, force = false, ...request }: BuildRequest): Build {
  const source = readSource(root, resolve(cwd, request.source));
  // A new file in the first of the usual places would silently take the place of a graph in a later one.
  const path = output ? resolve(cwd, output) : (findGraph(root, cwd) ?? join(root, USUAL_FILES[0]));
  const build = { source, path, name: relative(cwd, path) || '.', force };
  checkDestination(build);
  return build;
}

/** The destination is checked again, as the agent has taken minutes. */
export function saveGraph(build: Build, text: string): void {
  checkDestination(build);
  mkdirSync(dirname(build.path), { recursive: true });
  if (build.force) replaceFile(build.path, text);
  else writeFileSync(build.path, text, { flag: 'wx' });
}

function checkDestination({ source, path, name, force }: Build): void {
  if (!existsSync(path)) return;
  const elsewhere = 'Name another file with --output';
  if (!statSync(path).isFile()) throw new LmasError(`${name} is not a regular file.`, `${elsewhere}.`);
  if (realpathSync(path) === realpathSync(source.path)) {
    throw new LmasError(`The graph would replace its own source, ${name}.`, `${elsewhere}.`);
  }
  if (!force) throw new LmasError(`${name} already exists.`, `${elsewhere}, or add --force to replace it.`);
}
