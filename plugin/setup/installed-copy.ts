import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { packagePath, readAsset, VERSION } from '../../runtime/package.ts';
import { findOnPath } from '../../runtime/system/process/exec.ts';
import { listProcesses } from '../../runtime/system/process/table.ts';
import { shellQuote, shellWord } from '../../runtime/text.ts';
import { changeFile, changeFolder, filesUnder, type Step } from './steps.ts';

const BIN = 'plugin/cli/bin.cjs';
/** These go last, so that whoever loads one finds all that it needs. */
const ENTRY_POINTS = ['dist/cli.cjs', 'dist/server.js', 'dist/tui.js'];

/** Hosts use a copy of lmas kept here, which outlives an npx cache and needs no node_modules. */
export function installDir(): string {
  return join(process.env.XDG_DATA_HOME || join(homedir(), '.local', 'share'), 'lmas');
}

export function installedPackage(): string {
  return join(installDir(), 'package');
}

/** Runs the installed copy. Skills and hooks name it, since lmas may not be on their PATH. */
export function launcherPath(): string {
  return join(installDir(), 'bin', 'lmas');
}

/** An upgrade replaces files in place and deletes none: a host that has the old plugin may yet read a template. */
export function installCopy(agents: string[]): Step {
  const files = [...filesIn('plugin'), ...filesIn('runtime'), 'package.json'].filter(
    (file) => !file.endsWith('.ts') && !file.startsWith('plugin/web/') && file !== 'plugin/entry/bundle.js',
  );
  const bundles = filesIn('dist').filter(
    (file) => /^dist\/\w+\.(c?js|css)$/.test(file) && !ENTRY_POINTS.includes(file),
  );
  const changes = [...files, ...bundles, ...ENTRY_POINTS].flatMap((file) =>
    changeFile(join(installedPackage(), file), readFileSync(packagePath(file))),
  );
  return {
    summary: `Copy lmas ${VERSION} to ${installDir()}`,
    changes: [...changes, ...changeFile(launcherPath(), launcher(agents))],
  };
}

/** Anything else in the folder is not ours. */
export function removeCopy(): Step {
  const { summary, changes } = changeFolder(`Delete the copy of lmas in ${installDir()}`, installedPackage());
  return { summary, changes: [...changes, ...changeFile(launcherPath(), undefined)], owned: installDir() };
}

/** Whether a job will call the installed copy when it ends, or something runs from it now. */
export function isCopyInUse(): boolean {
  const bin = join(installedPackage(), BIN);
  return listProcesses().some((entry) => entry.pid !== process.pid && entry.command().includes(bin));
}

/** Permission rules match a command as it is typed, so it is quoted only if it must be. */
export function launcherCommand(): string {
  return shellWord(launcherPath());
}

/** A skill, hook or manifest as it is installed. */
export function fillIn(asset: string): string {
  return readAsset(asset).replaceAll('{{version}}', VERSION).replaceAll('{{lmas}}', launcherCommand);
}

function filesIn(folder: string): string[] {
  return filesUnder(packagePath(folder)).map((file) => `${folder}/${file}`);
}

function launcher(agents: string[]): string {
  const folders = new Set([...agents, 'node'].flatMap((name) => findOnPath(name) ?? []).map((path) => dirname(path)));
  return `#!/bin/sh
# The Node that ran \`lmas install\`, since an agent's shell may have another or none. A version manager may remove it.
node=${shellQuote([process.execPath])}
[ -x "$node" ] || node=node
# Codex runs commands in a login shell, whose PATH may lack the agents that a loop or a review starts.
for lmas_folder in ${shellQuote([...folders])}; do
  case ":$PATH:" in *":$lmas_folder:"*) ;; *) PATH=$PATH:$lmas_folder ;; esac
done
exec "$node" ${shellQuote([join(installedPackage(), BIN)])} "$@"
`;
}
