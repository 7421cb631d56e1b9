import type { World } from '../ports/world.ts';
import { oneLine } from '../text.ts';
import { localTime } from '../time.ts';

export function readText({ store }: Pick<World, 'store'>, path: string): string | undefined {
  return store.read(path)?.toString();
}

/** Adds a timed line to a diagnostic log that only people read. */
export function appendNote({ clock, store }: World, path: string, note: string): void {
  store.note(path, `${localTime(clock.now())} ${oneLine(note)}\n`);
}
