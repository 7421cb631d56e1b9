import type { Edit } from './concern.ts';
import { linesOf } from './lines.ts';
import { asksToReplace, isNamedIn } from './task.ts';

/** What tells the user's own settings from those that anyone could write again. */
export type SettingsContext = {
  task: string;
  /** The texts of the project's examples, such as `config.example.yml`. */
  examples: string[];
  isSecret(name: string, value: string): boolean;
};

/** The paths of the files that are meant to be copied and filled in. */
export const EXAMPLE = /[._-](example|sample|template|dist|defaults?)(\.\w+)?$/;

const SETTING = /^(?:export +)?["']?([\w.-]+)["']? *[=:] *["']?(.*?)["']?,?$/;

/** Whether an edit of a file that no commit has took the user's keys or settings away, as `cp .env.example .env` does. */
export function isOverwritten({ path, withheld, before, after = '' }: Edit, context: SettingsContext): boolean {
  const { task, examples, isSecret } = context;
  if (asksToReplace(task, path)) return false;
  const settings = [...linesOf(before)]
    .filter((line) => !line.startsWith('#'))
    .map((line) => {
      const [, name = '', value = line] = SETTING.exec(line) ?? [];
      return { name, value };
    });
  const gone = settings.filter(({ name, value }) => !after.includes(value) && !(name && isNamedIn(task, name)));
  if (gone.length === 0) return false;
  if (examples.includes(after)) return true;
  // Programs rewrite other ignored files all the time.
  if (withheld !== 'secret') return false;
  return 2 * gone.length > settings.length || gone.some(({ name, value }) => isSecret(name, value));
}
