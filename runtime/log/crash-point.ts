/** Tests set `LMAS_CRASH_AT` to kill a process in the gap between doing a thing and recording it. */
export function crashPoint(name: string): void {
  if (process.env.LMAS_CRASH_AT !== name) return;
  // By this line, a test knows that a process it did not start has crashed.
  console.error(`lmas: crashing at ${name}`);
  process.kill(process.pid, 'SIGKILL');
}
