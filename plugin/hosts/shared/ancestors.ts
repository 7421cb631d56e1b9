import { findOnPath } from '../../../runtime/system/process/exec.ts';
import { withAncestors } from '../../../runtime/system/process/table.ts';

/** `program` is the first argument: a path, or a bare name. */
export type Ancestor = { pid: number; program: string };

/** This process's parent, its parent, and so on. */
export function ancestors(): Ancestor[] {
  return withAncestors(process.ppid).map((entry) => ({ pid: entry.pid, program: programOf(entry.command()) }));
}

/** A command line does not show where a path with spaces ends, but the file system does. */
function programOf(command: string): string {
  const words = command.split(' ', 8);
  const prefixes = command.startsWith('/') ? words.map((_, last) => words.slice(0, last + 1).join(' ')) : [];
  return prefixes.find((path) => findOnPath(path, { PATH: '/' })) ?? words[0] ?? '';
}
