import { join } from 'node:path';
import * as z from 'zod';
import type { Activity } from '../../machines/loop/view.ts';
import { Usage } from '../../machines/node/events.ts';
import { parseJson } from '../json.ts';
import { readText } from '../log/files.ts';
import type { World } from '../ports/world.ts';

// What the running turns are doing changes many times a minute and decides nothing, so it is kept out of the log.

type LogFolder = { world: World; dir: string };

const Saved = z.array(
  z.tuple([
    z.string(),
    z.object({ doing: z.string().optional(), isWaitingForModel: z.boolean().optional(), usage: Usage.optional() }),
  ]),
);

export function activityFile({ dir }: LogFolder): string {
  return join(dir, 'activity.json');
}

export function readActivity(log: LogFolder): Activity {
  return new Map(parseJson(Saved, readText(log.world, activityFile(log))));
}

export function writeActivity(log: LogFolder, activity: Activity): void {
  try {
    log.world.store.write(activityFile(log), JSON.stringify([...activity]));
  } catch {
    // A full disk must not stop a turn for the sake of a status line.
  }
}
