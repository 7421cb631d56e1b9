import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { LmasError } from '../../../../runtime/errors.ts';
import { isInside } from '../../../../runtime/git/hidden.ts';
import type { SessionSpec } from '../../../../runtime/ports/agent.ts';
import type { Project } from '../../../../runtime/ports/project.ts';
import { existingFolder } from '../../../../runtime/system/project.ts';
import { type Client, type NewSession, type Profile, requireSession } from './client.ts';
import { splitModel } from './models.ts';
import { readProjectRules } from './project-rules.ts';
import { builderRules, projectLimits, type Rule, readerRules, worktreeRules, writerRules } from './rights.ts';
import type { Role } from './role.ts';

/** For a host that was started with none of the project's configuration. Readers run in `readersFolder`, if there is one. */
export type Isolation = { readersFolder?: string };

/** The session to create for `spec`, with its rules and its role. */
export async function planSession(
  client: Client,
  project: Project,
  spec: SessionSpec,
  isolation?: Isolation,
): Promise<NewSession> {
  const { title, access, model: choice, alsoRead } = spec;
  const [parent, profiles, fallback] = await Promise.all([
    spec.parent === undefined ? undefined : requireSession(client, spec.parent),
    client.profiles(),
    // A variant cannot be set without its model.
    choice.variant && !choice.model ? client.defaultModel() : undefined,
  ]);
  const profile = chooseProfile(profiles, choice.profile || parent?.profile);
  const model = choice.model ? splitModel(choice.model) : (parent?.model ?? profile.model ?? fallback);
  const folder = existingFolder(spec.folder);
  const tree = treeOf(project, folder);
  const directory = (access === 'read' && isolation?.readersFolder) || folder;

  const role: Role = {
    project: project.root,
    tree,
    folder,
    access,
    alsoRead,
    projectRules: isolation && access === 'read' ? readProjectRules(tree, profile.name) : [],
    pinned: parent ? undefined : { ...choice, directory, profile: profile.name },
  };
  return {
    parent: parent?.id,
    title,
    directory,
    profile: profile.name,
    model: model && { ...model, variant: choice.variant ?? model.variant },
    rules: rulesFor(project, spec, role, profile.rules, parent?.rules ?? []),
    role,
  };
}

function rulesFor(project: Project, spec: SessionSpec, role: Role, ofProfile: Rule[], ofParent: Rule[]): Rule[] {
  const { tree, alsoRead } = role;
  if (spec.access === 'read') return readerRules([...ofProfile, ...ofParent], alsoRead ? [tree, alsoRead] : [tree]);
  const isWorktree = tree !== project.root;
  return [
    ...(isWorktree ? projectLimits(ofProfile) : []),
    ...writerRules(ofParent, alsoRead),
    ...(isWorktree ? worktreeRules(project, tree) : []),
    ...(spec.isConfined ? builderRules() : []),
  ];
}

/** With no name it is the user's default, unless that is `plan`, which has the model write a plan and stop. */
function chooseProfile(profiles: Profile[], name: string | undefined): Profile {
  const profile = profiles.find((each) => (name ? each.name === name : each.isPrimary && each.name !== 'plan'));
  if (profile) return profile;
  throw new LmasError(`OpenCode has no agent ${name ?? 'that can do work'}.`, 'Add it to its configuration.');
}

function treeOf(project: Project, folder: string): string {
  for (let above = folder; above !== project.root && above !== dirname(above); above = dirname(above)) {
    if (existsSync(join(above, '.git'))) return above;
  }
  return isInside(project.root, folder) ? project.root : folder;
}
