const FILES = {
  stdout: 'stdout.log',
  stderr: 'stderr.log',
  progress: 'progress.txt',
  metadata: 'metadata.txt',
  handoff: 'handoff.txt',
  completionEvent: 'completion_event.txt',
  resumePrompt: 'resume_prompt.txt',
  watcherLog: 'watcher.log',
  adapterLog: 'adapter.log',
  notifyLog: 'notify.log',
  wakeSecret: 'wake_secret.txt',
  wakeSent: 'wake_sent',
  jobCommand: 'job/command',
  jobStatus: 'job/status',
  environmentDigest: 'job/environment',
  queueReport: 'job/slurm.json',
  signalled: 'job/signalled',
  supervisorFifo: 'job/supervisor',
  processesFifo: 'job/processes',
  timerFifo: 'job/timer',
  watcherFifo: 'job/watcher',
};

/** The names of the files that a job writes, those of a Slurm array's tasks included. */
export const OUTPUT_FILE = /^(std(out|err)(\.\d+)?\.log|progress\.txt)$/;

type RunPaths = Record<keyof typeof FILES, string>;

/** The files in a run's folder. */
export function runPaths(dir: string): RunPaths {
  return Object.fromEntries(Object.entries(FILES).map(([name, file]) => [name, `${dir}/${file}`])) as RunPaths;
}
