import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';

export type ProcessEntry = {
  pid: number;
  parent: number;
  group: number;
  /** When it started, in the system's own notation. */
  born: string;
  /** The command line and the environment at start, as words with spaces between. Empty if they cannot be read. */
  command(): string;
  environment(): string;
};

type Stat = Pick<ProcessEntry, 'parent' | 'group' | 'born'> & { state: string; flags: number };

// Flags in /proc/PID/stat.
const EXITING = 0x4;
const KERNEL_THREAD = 0x200000;
const LONGEST_EXEC_MS = 2000;

/** The living processes. Slim Linux images have no `ps`, and macOS has no `/proc`. */
export function listProcesses(): ProcessEntry[] {
  return process.platform === 'linux' ? fromProc() : parsePs(runPs());
}

/** The process `pid`, its parent, and so on. */
export function withAncestors(pid: number): ProcessEntry[] {
  const byPid = new Map(listProcesses().map((entry) => [entry.pid, entry]));
  const line: ProcessEntry[] = [];
  for (let entry = byPid.get(pid); entry && !line.includes(entry); entry = byPid.get(entry.parent)) line.push(entry);
  return line;
}

/** Names one process, even after its pid is reused. */
export function processKey({ pid, born }: ProcessEntry): string {
  return `${pid} ${born}`;
}

/** A process that has just ended, or that is not ours to signal, is passed over. */
export function signalAll(pids: readonly number[], signal: NodeJS.Signals): void {
  for (const pid of pids) {
    try {
      process.kill(pid, signal);
    } catch {}
  }
}

function fromProc(): ProcessEntry[] {
  return readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .flatMap((pid) => {
      const stat = readStat(pid);
      if (!stat || stat.state === 'Z' || stat.flags & KERNEL_THREAD) return [];
      return {
        pid: Number(pid),
        parent: stat.parent,
        group: stat.group,
        born: stat.born,
        command: () => readImage(pid, 'cmdline'),
        environment: () => readImage(pid, 'environ'),
      };
    });
}

function readStat(pid: string): Stat | undefined {
  const stat = readProc(pid, 'stat');
  if (stat === '') return undefined;
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  const [state = '', parent, group, , , , flags] = fields;
  return { state, parent: Number(parent), group: Number(group), flags: Number(flags), born: fields[19] ?? '' };
}

/** In the middle of an exec, such as the shim's when it becomes the watcher, Linux shows both files as empty. */
function readImage(pid: string, file: 'cmdline' | 'environ'): string {
  for (const deadline = Date.now() + LONGEST_EXEC_MS; Date.now() < deadline; ) {
    const text = readProc(pid, file);
    if (text !== '') return text;
    if (file === 'environ' && readProc(pid, 'cmdline') !== '') return readProc(pid, file);
    if ((readStat(pid)?.flags ?? EXITING) & EXITING) break;
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1);
  }
  return '';
}

function readProc(pid: string, file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'utf8').replaceAll('\0', ' ');
  } catch {
    return '';
  }
}

function runPs(): string {
  // -E appends the environment to the command, except for a program that macOS restricts, such as those in /bin.
  return execFileSync('/bin/ps', ['-AEww', '-o', 'pid=,ppid=,pgid=,stat=,lstart=,command='], {
    encoding: 'utf8',
    env: { LC_ALL: 'C' },
    maxBuffer: Infinity,
  });
}

/** `lstart` is 24 characters, padded to 28. */
export function parsePs(listing: string): ProcessEntry[] {
  return [...listing.matchAll(/^ *(\d+) +(\d+) +(\d+) +[^Z ]\S* +(.{24}) +(.*)$/gm)].map(
    ([, pid, parent, group, born = '', rest = '']) => ({
      pid: Number(pid),
      parent: Number(parent),
      group: Number(group),
      born,
      command: () => rest.replace(/ \w+=.*/, ''),
      environment: () => rest,
    }),
  );
}
