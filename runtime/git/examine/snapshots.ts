import type { Change, Edit } from '../../../machines/node/concerns/concern.ts';
import type { Notes } from '../../../machines/node/concerns/notes.ts';
import type { Workspace } from '../../ports/workspace.ts';

/** The files of one snapshot, each read at most once. */
export type Files = {
  tree: string;
  read(path: string): Promise<string | undefined>;
  list(): Promise<string[]>;
};

/** A node's own work: the files and notes from before and after it, and what differs. */
export type Work = {
  workspace: Workspace;
  task: string;
  changes: Change[];
  before: Files;
  after: Files;
  base: Notes;
  now: Notes;
};

export function filesOf(workspace: Workspace, tree: string): Files {
  const texts = new Map<string, Promise<string | undefined>>();
  let paths: Promise<string[]> | undefined;
  const read = (path: string): Promise<string | undefined> => {
    const text = texts.get(path) ?? workspace.read(tree, path).then((content) => content?.toString());
    texts.set(path, text);
    return text;
  };
  return { tree, read, list: () => (paths ??= workspace.list(tree)) };
}

/** The changes, with their texts. */
export async function readEdits(
  { workspace, before, after }: Pick<Work, 'workspace' | 'before' | 'after'>,
  changes: Change[],
  asText: (content: Buffer, change: Change) => string = (content) => content.toString(),
): Promise<Edit[]> {
  const paths = changes.map(({ path }) => path);
  const sides = await Promise.all([before, after].map(({ tree }) => workspace.readAll(tree, paths)));
  return changes.map((change, index) => {
    const [old, now] = sides.map((side) => side[index] && asText(side[index], change));
    return { ...change, before: old, after: now };
  });
}
