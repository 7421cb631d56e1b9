import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';

export type ProcessEntry = {
  pid: number;
  parent: number;
  group: number;
  /** With the pid, it names one process even after the number is reused. */
  born: string;
  /** The command line and the environment at start, as words with spaces between. Empty if they cannot be read. */
  command(): string;
  environment(): string;
};

/** The living processes. Slim Linux images have no `ps`, and macOS has no `/proc`. */
export function listProcesses(): ProcessEntry[] {
  return process.platform === 'linux' ? fromProc() : fromPs();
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
      const stat = readProc(pid, 'stat');
      const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
      if (stat === '' || fields[0] === 'Z') return [];
      return {
        pid: Number(pid),
        parent: Number(fields[1]),
        group: Number(fields[2]),
        born: fields[19] ?? '',
        command: () => readProc(pid, 'cmdline'),
        environment: () => readProc(pid, 'environ'),
      };
    });
}

function readProc(pid: string, file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'utf8').replaceAll('\0', ' ');
  } catch {
    return '';
  }
}

function fromPs(): ProcessEntry[] {
  // -E appends the environment to the command.
  const listing = execFileSync('/bin/ps', ['-AEww', '-o', 'pid=,ppid=,pgid=,stat=,lstart=,command='], {
    encoding: 'utf8',
    env: { LC_ALL: 'C' },
    maxBuffer: Infinity,
  });
  return [...listing.matchAll(/^ *(\d+) +(\d+) +(\d+) +[^Z ]\S* +(.{24}) (.*)$/gm)].map(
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
