// These options may come from a model, after only the command has passed the user's permission check. So they are
// an allow list of what asks for resources or scheduling: none runs code, writes a file or changes the environment.

/** `name` or `name/letter`. */
const WITH_VALUE = `account/A array/a begin/b comment constraint/C core-spec/S cores-per-socket cpu-freq cpus-per-gpu
  cpus-per-task/c deadline dependency/d distribution/m exclude/x extra-node-info/B gpu-bind gpu-freq gpus/G
  gpus-per-node gpus-per-socket gpus-per-task gres gres-flags hint job-name/J kill-on-invalid-dep licenses/L mail-type
  mcs-label mem mem-bind mem-per-cpu mem-per-gpu mincpus network nodelist/w nodes/N ntasks/n ntasks-per-core
  ntasks-per-gpu ntasks-per-node ntasks-per-socket partition/p prefer priority qos/q reservation segment signal
  sockets-per-node switches thread-spec threads-per-core time/t time-min tmp tres-bind tres-per-task wait-all-nodes
  wckey`;
const SWITCHES = `contiguous exclusive hold/H nice no-kill/k no-requeue overcommit/O oversubscribe/s requeue spread-job
  use-min-nodes`;

const ALLOWED = new Map([...spellings(WITH_VALUE, true), ...spellings(SWITCHES, false)]);

export type SbatchOption = { name: string; value: string | undefined };

/** `unlisted` is the option's flag, where the fault is that it is not on the list. */
export type OptionFault = { problem: string; unlisted?: string };

/** Reads one option as people type it: `--gres=gpu:2`, `--gres gpu:2`, `gres=gpu:2`, `-N2` or `-N 2`. */
export function parseOption(typed: string): SbatchOption | OptionFault {
  const [, letter, word, value] =
    /^(?:-([A-Za-z])[= ]*|(?:--)?([a-z][a-z\d-]*)(?:[= ]+|$))(\P{Cc}+)?$/u.exec(typed.trim()) ?? [];
  if (!letter && !word) return { problem: 'is not of the form --name=value' };
  const flag = letter ? `-${letter}` : `--${word}`;
  const allowed = ALLOWED.get(flag);
  if (!allowed)
    return { problem: 'is not among those that lmas passes on, which only ask for resources', unlisted: flag };
  const { name, needsValue } = allowed;
  // Left bare, it would take the next argument for its value.
  if (needsValue && value === undefined) return { problem: `needs its value in the same word, as --${name}=VALUE` };
  // sbatch reads a list with a slash in it as the name of a file.
  if ((name === 'nodelist' || name === 'exclude') && value?.includes('/')) return { problem: 'must list node names' };
  return { name, value };
}

export function formatOption({ name, value }: SbatchOption): string {
  return value === undefined ? `--${name}` : `--${name}=${value}`;
}

export function isArray(options: (SbatchOption | OptionFault)[]): boolean {
  return options.some((option) => 'name' in option && option.name === 'array');
}

/** The signal that `--signal=B:USR1@60` has Slurm send to the batch script alone. */
export function batchSignal(options: SbatchOption[]): string | undefined {
  const value = options.findLast(({ name }) => name === 'signal')?.value ?? '';
  return /^R?BR?:(?:SIG)?(\w+)/.exec(value.toUpperCase())?.[1];
}

function spellings(list: string, needsValue: boolean): [string, { name: string; needsValue: boolean }][] {
  return list.split(/\s+/).flatMap((entry) => {
    const [name = '', letter] = entry.split('/');
    return [`--${name}`, ...(letter ? [`-${letter}`] : [])].map((flag) => [flag, { name, needsValue }]);
  });
}
