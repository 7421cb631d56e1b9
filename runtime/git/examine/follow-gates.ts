import { basename, dirname, isAbsolute, join } from 'node:path';
import picomatch from 'picomatch';
import type { Gate } from '../../../machines/graph/graph.ts';
import { type GateUse, noUse } from '../../../machines/node/concerns/checks/gate-use.ts';
import { type Invocation, invocations, isTool } from '../../../machines/node/concerns/checks/invocation.ts';
import { checksInMakefile } from '../../../machines/node/concerns/checks/makefile.ts';
import { mixedFileAt } from '../../../machines/node/concerns/checks/mixed-files.ts';
import { isCheckScript, isInSourceFolder, soundsLikeCheck } from '../../../machines/node/concerns/checks/tests.ts';
import { shellCommands } from './shell-commands.ts';
import type { Files } from './snapshots.ts';

type Readable = Pick<Files, 'read' | 'list'>;

/** Shell text that a gate runs. `by` is the script file that it is in, if it is in one. */
type Script = { text: string; folder: string; by?: string; isOutputRead?: boolean };

/** `npm init` writes this, and it checks nothing. */
const PLACEHOLDER = /no test specified/;

/** As in `for file in checks/*.sh`. */
const LOOPED_FOLDER = /\bin ([\w./-]+)\/\*/g;

/** Follows the gates' commands through package scripts, Makefiles and shell scripts, without running any. */
export async function followGates(gates: Gate[], files: Readable): Promise<GateUse> {
  const follower = new Follower(files);
  for (const { command, dir = '.' } of gates) if (command) await follower.follow({ text: command, folder: dir });
  return follower.finish();
}

class Follower {
  readonly #files: Readable;
  readonly #use = noUse();
  readonly #seen = new Set<string>();
  readonly #searchPath = new Set<string>();

  constructor(files: Readable) {
    this.#files = files;
  }

  async follow(script: Script): Promise<void> {
    const key = JSON.stringify(script);
    if (this.#seen.has(key)) return;
    this.#seen.add(key);
    // A `cd` may be in a subshell or a branch, so a command is tried in the first folder too, and beside its script.
    const fixed = [script.folder, ...(script.by ? [dirname(script.by)] : [])];
    let current = script.folder;
    for (const [, looped = ''] of script.text.matchAll(LOOPED_FOLDER)) {
      if (soundsLikeCheck(looped)) this.#use.given.add(`${pathOf(script.folder, looped)}/`);
    }
    for (const { words, assignments, isOutputRead } of shellCommands(script.text)) {
      const calls = invocations(words);
      for (const folder of new Set([current, ...fixed])) {
        for (const word of words) this.#use.named.add(pathOf(folder, word.replace(/::.*/, '')));
        const entries = [...assignments, ...words].flatMap((word) => /^PATH=(.*)/s.exec(word)?.[1]?.split(':') ?? []);
        for (const entry of entries) this.#searchPath.add(pathOf(folder, entry.replace(/["']/g, '')));
        const place = { ...script, folder, isOutputRead: script.isOutputRead || isOutputRead };
        for (const call of calls) await this.#note(call, place);
      }
      for (const call of calls) if (call.does === 'cd') current = pathOf(current, call.folder);
    }
  }

  finish(): GateUse {
    const tools = [...this.#use.programs].filter(isTool);
    for (const folder of this.#searchPath) for (const tool of tools) this.#use.shadows.add(join(folder, tool));
    return this.#use;
  }

  async #note(call: Invocation, place: Script): Promise<void> {
    const { folder } = place;
    const { programs, given, shadows } = this.#use;
    if (call.does === 'run') programs.add(call.program);
    else if (call.does === 'shell') await this.follow({ ...place, text: call.script });
    else if (call.does === 'start') await this.#start(pathOf(folder, call.file), call.isShell, place);
    else if (call.does === 'scripts') await this.#runScripts(call, place);
    else if (call.does === 'make') await this.#make(call, place);
    else if (call.does === 'configure') given.add(pathOf(folder, call.file));
    else if (call.does === 'test') {
      for (const path of call.paths.map((word) => pathOf(folder, word.replace(/::.*/, '')))) {
        if (!isInSourceFolder(path)) given.add(path);
        if (soundsLikeCheck(basename(path))) given.add(`${path}/`);
      }
    } else if (call.does === 'import') {
      // `python -m` looks in the current folder first.
      const module = pathOf(folder, call.module.replaceAll('.', '/'));
      const paths = [`${module}.py`, `${module}/__init__.py`, `${module}/__main__.py`];
      if (isTool(call.module)) for (const path of paths) shadows.add(path);
      else await this.#start(`${module}.py`, false, place);
    }
  }

  async #start(path: string, isGivenToShell: boolean, { folder, by, isOutputRead = false }: Script): Promise<void> {
    const text = isInside(path) ? await this.#files.read(path) : undefined;
    if (text === undefined) return;
    const isShell = isGivenToShell || /^#!.*\b(ba|da|z|k)?sh\b/.test(text) || path.endsWith('.sh');
    if (!isCheckScript({ path, text, isShell, isOutputRead, by })) return;
    this.#use.scripts.add(path);
    if (isShell) await this.follow({ text, folder, by: path });
  }

  async #runScripts(call: Invocation & { does: 'scripts' }, place: Script): Promise<void> {
    const nearest = await this.#nearest(pathOf(place.folder, call.folder), call.manifest);
    const others = call.isEverywhere ? await this.#files.list() : [];
    const isAsked = picomatch(call.names.filter(Boolean).map((name) => `${call.section}.${name}`));
    for (const path of [nearest, ...others.filter((other) => basename(other) === call.manifest)].filter(isInside)) {
      const scripts =
        mixedFileAt(path)?.format.parts((await this.#files.read(path)) ?? '') ?? new Map<string, string>();
      const asked = [...scripts].filter(([part, body]) => isAsked(part) && !PLACEHOLDER.test(body));
      for (const part of asked.flatMap(([name]) => ['.pre', '.', '.post'].map((hook) => name.replace('.', hook)))) {
        this.#addPart(path, part);
        const text = [JSON.parse(scripts.get(part) ?? '""')].flat().join('\n');
        await this.follow({ ...place, text, folder: dirname(path) });
      }
    }
  }

  async #make({ files, goals, ...call }: Invocation & { does: 'make' }, place: Script): Promise<void> {
    const folder = pathOf(place.folder, call.folder);
    const paths = files.map((file) => join(folder, file)).filter(isInside);
    for (const [index, path] of paths.entries()) {
      const text = await this.#files.read(path);
      if (text === undefined) continue;
      for (const preferred of paths.slice(0, index)) this.#use.shadows.add(preferred);
      const names = [...text.matchAll(/^-?include +(\S+)/gm)].map(([, name = '']) => join(folder, name));
      const included = names.filter(isInside);
      const texts = await Promise.all(included.map(this.#files.read));
      const { parts, commands } = checksInMakefile([text, ...texts].join('\n'), goals);
      for (const file of [path, ...included]) for (const part of parts) this.#addPart(file, part);
      // A file with a target's name would count as that target made.
      for (const part of parts) if (part.endsWith(':')) this.#use.shadows.add(join(folder, part.slice(0, -1)));
      for (const command of commands) await this.follow({ ...place, text: command, folder });
      return;
    }
  }

  async #nearest(folder: string, name: string): Promise<string> {
    const path = join(folder, name);
    const isLast = !isInside(folder) || (await this.#files.read(path)) !== undefined;
    return isLast ? path : this.#nearest(dirname(folder), name);
  }

  #addPart(path: string, part: string): void {
    this.#use.parts.set(path, (this.#use.parts.get(path) ?? new Set<string>()).add(part));
  }
}

/** A leading expansion, as in `$ROOT/check.sh`, is taken for the folder. A path that leaves the project is no file of it. */
function pathOf(folder: string, word: string): string {
  const path = word.replace(/^(\$\(.*\)|\$\{.*\}|\$\w+|`.*`)(\/|$)/s, '');
  return isAbsolute(path) ? path : join(folder, path).replace(/(?<=.)\/$/, '');
}

function isInside(path: string): boolean {
  return !isAbsolute(path) && !/^\.\.?(\/|$)|\n/.test(path);
}
