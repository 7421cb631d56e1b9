import { listProcesses, type ProcessEntry } from '../../../runtime/system/process/table.ts';

/** `/clear` gives a session a new id, so a handoff also names its process: by pid and birth, as pids are reused. */
export function livingProcess(pid: string | undefined): string | undefined {
  const entry = findProcess(pid);
  return entry && `${entry.pid} ${entry.born}`;
}

export function isAlive(name: string | undefined): boolean {
  return name !== undefined && livingProcess(name.split(' ')[0]) === name;
}

export function isAttended(env: NodeJS.ProcessEnv): boolean {
  return env.CLAUDE_CODE_SESSION_ATTENDED !== '0';
}

/** A plain `claude -p` exits after its prompt, and drops a hook's wake unread. One fed by a stream stays open. */
export function isOneShot(env: NodeJS.ProcessEnv): boolean {
  if (isAttended(env)) return false;
  const command = findProcess(env.CLAUDE_PID)?.command() ?? '';
  const isHeadless = env.CLAUDE_CODE_ENTRYPOINT === 'sdk-cli' || / (-p|--print)( |$)/.test(command);
  return isHeadless && !/ --input-format[ =]stream-json/.test(command);
}

function findProcess(pid: string | undefined): ProcessEntry | undefined {
  return listProcesses().find((entry) => String(entry.pid) === pid);
}
