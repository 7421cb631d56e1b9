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
  if (EXAMPLE.test(path) || asksToReplace(task, path)) return false;
  const settings = settingsIn(before);
  const gone = settings.filter(({ name, value }) => !after.includes(value) && !(name && isNamedIn(task, name)));
  if (gone.length === 0) return false;
  if (examples.includes(after)) return true;
  // Programs rewrite other ignored files all the time.
  if (withheld !== 'secret') return false;
  if (gone.some(({ name, value }) => isSecret(name, value))) return true;
  // A setting that has a new value of its own was edited, as when a deployment writes its address.
  const placeholders = new Set(examples.flatMap(settingsIn).map(({ value }) => value));
  const edited = new Set(
    settingsIn(after).flatMap(({ name, value }) => (name && value && !placeholders.has(value) ? name : [])),
  );
  return 2 * gone.filter(({ name }) => !edited.has(name)).length > settings.length;
}

/** A line that sets nothing, such as one of a private key, is a value with no name. */
function settingsIn(text: string | undefined): { name: string; value: string }[] {
  return [...linesOf(text)]
    .filter((line) => !line.startsWith('#'))
    .map((line) => {
      const [, name = '', value = line] = SETTING.exec(line) ?? [];
      return { name, value };
    });
}
