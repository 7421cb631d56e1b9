import { existsSync, mkdirSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { basename, join } from 'node:path';
import * as z from 'zod';
import { ifPresent, LmasError } from '../../errors.ts';
import { userStateDir } from '../../package.ts';
import type { Worktree } from '../../ports/workspace.ts';
import { excluder } from '../paths.ts';
import { saveKnownFiles } from '../snapshots/known-files.ts';
import { fileNameFor, load, saveRecord } from '../snapshots/store.ts';
import { type Tree, takeSnapshot } from '../snapshots/take.ts';
import { differences, withEdits } from '../snapshots/trees.ts';
import { openWorkspace } from '../workspace.ts';
import { Journal, type Journals } from '../writes/journal.ts';
import { commitBase, createClone, listClone, repairClone } from './clone.ts';
import { environmentIn } from './environment.ts';
import { fillFromProject } from './fill.ts';
import { clearFolders, mirrorFolders } from './folders.ts';
import { copyIgnored, setAsideIgnored } from './ignored-files.ts';
import { catchUp, land } from './land.ts';
import { beginSetup, endSetup } from './setup.ts';
import { Slot } from './slot.ts';

/** The node that has each folder, from the first. */
const Holders = z.array(z.string().nullable());

/** One loop's folders. They are outside the project, so that its tools and searches do not find them. */
export class WorktreePool {
  readonly #project: Tree;
  readonly #projectJournals: () => Journals;
  readonly #logDir: string;

  constructor(project: Tree, projectJournals: () => Journals, logDir: string) {
    this.#project = project;
    this.#projectJournals = projectJournals;
    this.#logDir = logDir;
  }

  async acquire(node: string, tree: string, copy: string[]): Promise<Worktree> {
    const slot = this.#slot(this.#reserve(node));
    const isNew = slot.state().node !== node || !(await repairClone(slot));
    if (isNew) await prepare(slot, this.#project, tree);
    // The list changes when the graph is amended.
    if (isNew || String(slot.state().copy) !== String(copy)) {
      await copyIgnored(slot, this.#project, copy);
      slot.update({ node, copy });
    }
    return this.at(slot.folder);
  }

  at(folder: string): Worktree {
    const slot = new Slot(this.#project.store, folder);
    const tree = treeOf(slot);
    const journals = (): Journals => ({ folder, dir: join(slot.meta, 'writes'), savedDir: this.#outputsDir() });
    const worktree: Worktree = {
      ...openWorkspace(tree, journals),
      environment: (env) => environmentIn(this.#project.folder, folder, env),
      beginSetup: (command) => beginSetup(slot, tree, command),
      endSetup: (command) => endSetup(slot, tree, command),
      catchUp: (id, work, options) => catchUp(slot, this.#project, id, work, options?.isRefresh),
      land: (id, work, options) => {
        const journals = this.#projectJournals();
        const journal = new Journal(journals, `land-${id}`);
        const leftIn = this.#newOutputsDir(slot.state().node ?? '');
        const replacedIn = join(journals.savedDir, fileNameFor(`replaced-${id}`));
        return land(slot, this.#project, journal, work, { ...options, leftIn, replacedIn });
      },
    };
    return worktree;
  }

  async release(node: string): Promise<void> {
    const index = this.#holders().indexOf(node);
    if (index === -1) return;
    const slot = this.#slot(index);
    if (slot.state().node === node && (await repairClone(slot))) {
      await setAsideIgnored(slot, this.#newOutputsDir(node));
    }
    if (existsSync(slot.meta)) slot.update({ node: undefined });
    saveRecord(this.#holdersFile(), this.#holders().with(index, null));
  }

  async removeAll(): Promise<string | undefined> {
    if (this.#holders().length === 0) return undefined;
    for (const node of this.#holders()) if (node !== null) await this.release(node);
    await rm(this.#dir(), { recursive: true, force: true });
    return existsSync(this.#outputsDir()) ? this.#outputsDir() : undefined;
  }

  /** Synchronous, so that nodes that start together cannot take one folder. */
  #reserve(node: string): number {
    const holders = this.#holders();
    if (holders.includes(node)) return holders.indexOf(node);
    const index = holders.includes(null) ? holders.indexOf(null) : holders.length;
    holders[index] = node;
    saveRecord(this.#holdersFile(), holders);
    return index;
  }

  #holders(): z.infer<typeof Holders> {
    return load(Holders, this.#holdersFile()) ?? [];
  }

  #holdersFile(): string {
    return join(this.#project.store.dir, 'worktrees.json');
  }

  #slot(index: number): Slot {
    mkdirSync(this.#dir(), { recursive: true, mode: 0o700 });
    return new Slot(this.#project.store, join(realpathSync(this.#dir()), `worktree-${index + 1}`));
  }

  /** A renamed project keeps the inode, and so its folders. A copy of the project must not use or remove them. */
  #dir(): string {
    return join(userStateDir(), 'worktrees', `${basename(this.#logDir)}-${statSync(this.#logDir).ino}`);
  }

  #outputsDir(): string {
    return join(userStateDir(), 'outputs', basename(this.#logDir));
  }

  /** A node that is retried leaves files more than once. The last word of its key only tells its tries apart. */
  #newOutputsDir(key: string): string {
    const name = fileNameFor(key.replace(/ \S+$/, ''));
    const earlier =
      ifPresent(() => readdirSync(this.#outputsDir()))?.filter((each) => each.split('.')[0] === name) ?? [];
    return join(this.#outputsDir(), earlier.length === 0 ? name : `${name}.${earlier.length + 1}`);
  }
}

function treeOf(slot: Slot): Tree {
  const { store, folder } = slot;
  return {
    store,
    folder,
    async listPaths(): Promise<string[]> {
      if (await repairClone(slot)) return listClone(slot);
      // An empty snapshot would land as the deletion of every file.
      throw new LmasError(`The worktree ${folder} is gone.`, 'Resume the loop to build it again.');
    },
    isExcluded: excluder(folder, ['.lmas']),
    keeping: 'copy',
  };
}

/** Makes the folder hold `base`. A folder that is reused keeps its dependencies, and the files that are right already. */
async function prepare(slot: Slot, project: Tree, base: string): Promise<void> {
  const { store, folder, meta } = slot;
  const isNew = slot.state().base === undefined || !existsSync(folder);
  const stale = isNew ? [meta, folder] : [join(meta, 'writes')];
  for (const path of stale) await rm(path, { recursive: true, force: true });
  slot.update({ node: undefined });
  await createClone(slot);
  const changed = await differences(store, isNew ? undefined : await takeSnapshot(treeOf(slot)), base);
  let newer = await fillFromProject(slot, changed);
  if (isNew) {
    // The store has these contents, so the folder's first snapshot need not copy them.
    await saveKnownFiles(store, folder, { tree: base, fingerprints: new Map(changed.map(({ path }) => [path, ''])) });
  } else if (changed.some(({ path }) => basename(path) === '.gitignore')) {
    newer = await fillFromProject(slot, await differences(store, await takeSnapshot(treeOf(slot)), base));
  }
  await commitBase(slot, await withEdits(store, base, newer));
  if (!isNew) await clearFolders(slot);
  await mirrorFolders(slot, project);
}
