import { createHash } from 'node:crypto';

/** What a shell or a host sets by itself, and may change from one command to the next. */
const INCIDENTAL = /^(_|PWD|OLDPWD|SHLVL|TRACEPARENT|(LMAS|OPENCODE|CLAUDE|CODEX)_.*)$/;

/** The environment for a shell that will start a job through exec-job.sh, which restores the names that `sh` drops. */
export function jobEnvironment(env: NodeJS.ProcessEnv, cwd: string): NodeJS.ProcessEnv {
  const odd = Object.entries(env).filter(([name, value]) => value !== undefined && !/^[A-Za-z_]\w*$/.test(name));
  if (odd.length === 0) return { ...env, PWD: cwd };
  const carried = Object.fromEntries(odd.map(([name, value], n) => [`LMAS_CARRIED_${n}`, `${name}=${value}`]));
  return { ...env, ...carried, LMAS_CARRIED: Object.keys(carried).join(' '), PWD: cwd };
}

/** Equal for two environments in which a command would do the same. No variable's value can be read from it. */
export function environmentDigest(env: NodeJS.ProcessEnv): string {
  const chosen = Object.entries(env).filter(([name]) => !INCIDENTAL.test(name));
  return createHash('sha256').update(JSON.stringify(chosen.sort())).digest('base64url');
}
