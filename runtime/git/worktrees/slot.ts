import { join } from 'node:path';
import * as z from 'zod';
import { load, type SnapshotStore, saveRecord } from '../snapshots/store.ts';

/** Paths, each with the identity of its file. */
const Files = z.array(z.tuple([z.string(), z.string()]));

const SlotState = z.object({
  /** The node that the folder is ready for. */
  node: z.string().optional(),
  /** The patterns that `copied` was made from. */
  copy: z.array(z.string()).optional(),
  /** Each ignored file that the project has too, with the identities of the original and of the copy. */
  copied: Files.default([]),
  /** The project's folders that it was given although no snapshot holds them. */
  folders: z.array(z.string()).default([]),
  /** `key` stands for the command and its inputs. It `made` some files, and found `others` there. */
  setup: z.object({ key: z.string().optional(), made: Files, others: Files.optional() }).optional(),
  /** The snapshot that the folder's HEAD holds. */
  base: z.string().optional(),
});
type SlotState = z.infer<typeof SlotState>;

/** One of a loop's numbered folders, which nodes take in turn. */
export class Slot {
  readonly store: SnapshotStore;
  readonly folder: string;
  /** What belongs to the folder and is no part of its tree, such as its git folder. */
  readonly meta: string;

  constructor(store: SnapshotStore, folder: string) {
    this.store = store;
    this.folder = folder;
    this.meta = `${folder}.lmas`;
  }

  state(): SlotState {
    return load(SlotState, join(this.meta, 'state.json')) ?? SlotState.parse({});
  }

  update(change: Partial<SlotState>): void {
    saveRecord(join(this.meta, 'state.json'), { ...this.state(), ...change });
  }
}
