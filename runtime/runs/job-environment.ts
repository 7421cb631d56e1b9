/** The environment for a shell that will start a job through exec-job.sh, which restores the names that `sh` drops. */
export function jobEnvironment(env: NodeJS.ProcessEnv, cwd: string): NodeJS.ProcessEnv {
  const odd = Object.entries(env).filter(([name, value]) => value !== undefined && !/^[A-Za-z_]\w*$/.test(name));
  if (odd.length === 0) return { ...env, PWD: cwd };
  const carried = Object.fromEntries(odd.map(([name, value], n) => [`LMAS_CARRIED_${n}`, `${name}=${value}`]));
  return { ...env, ...carried, LMAS_CARRIED: Object.keys(carried).join(' '), PWD: cwd };
}
