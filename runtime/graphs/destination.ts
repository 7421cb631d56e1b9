import { existsSync, mkdirSync, realpathSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { LmasError } from '../errors.ts';
import { replaceFile } from '../system/replace-file.ts';
import { findGraph, USUAL_FILES } from './read.ts';

/** To make a graph from `source`. It and `output` are as the user typed them in `cwd`. */
export type GraphRequest = { root: string; cwd: string; source: string; output?: string; force?: boolean };

/** `name` is the path of the graph from the folder that the user is in. */
export type Destination = { path: string; name: string; force: boolean; sourcePath: string };

/** Throws if the graph may not be written there. The source must exist. */
export function chooseDestination({ root, cwd, source, output, force = false }: GraphRequest): Destination {
  // A new file in the first of the usual places would silently take the place of a graph in a later one.
  const path = output ? resolve(cwd, output) : (findGraph(root, cwd) ?? join(root, USUAL_FILES[0]));
  const destination = { path, name: relative(cwd, path) || '.', force, sourcePath: realpathSync(resolve(cwd, source)) };
  checkDestination(destination);
  return destination;
}

/** The destination is checked again, as an agent may have taken minutes. */
export function saveGraph(destination: Destination, text: string): void {
  const { path, force } = destination;
  checkDestination(destination);
  mkdirSync(dirname(path), { recursive: true });
  if (force) replaceFile(path, text);
  else writeFileSync(path, text, { flag: 'wx' });
}

function checkDestination({ path, name, force, sourcePath }: Destination): void {
  if (!existsSync(path)) return;
  const elsewhere = 'Name another file with --output';
  if (!statSync(path).isFile()) throw new LmasError(`${name} is not a regular file.`, `${elsewhere}.`);
  if (realpathSync(path) === sourcePath) {
    throw new LmasError(`The graph would replace its own source, ${name}.`, `${elsewhere}.`);
  }
  if (!force) throw new LmasError(`${name} already exists.`, `${elsewhere}, or add --force to replace it.`);
}
