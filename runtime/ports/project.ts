import type { World } from './world.ts';

export type Project = {
  /** The git top level, or the folder itself outside git. */
  root: string;
  stateDir: string;
  world: World;
};
