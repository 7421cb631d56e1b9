import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import type { OpenCode } from '../../fixtures/hosts/opencode.ts';
import { loopRoles, type RoleScripts, roleRequest } from '../../fixtures/model/loop-roles.ts';
import { latestLoop, loopView } from '../../runtime/loops/store.ts';
import { findProject } from '../../runtime/system/project.ts';

export const NEVER = new Promise<undefined>(() => {});

/** A command that notes each start in `<name>.starts`, and ends once the file `<name>.go` exists. */
export function heldCommand(name: string) {
  return `echo x >> ${name}.starts; until [ -e ${name}.go ]; do sleep 0.05; done`;
}

/** A graph file with no deep review, whose nodes need change nothing, unless `top` says otherwise. */
export function graphOf(nodes: object, { edges = [], constraints = [], ...top } = {}) {
  return { graph: { nodes, edges, constraints }, deep_review: false, allow: ['no-change'], ...top };
}

/** A project with `graph` in its graph.yaml, whose loop's roles are played by `scripts`. */
export function loopProject(host: OpenCode, graph: object, scripts: RoleScripts = {}, files = {}) {
  const project = host.project(loopRoles(scripts), { 'graph.yaml': graph, ...files });
  const path = (file: string) => join(project.dir, file);

  /** Reads the log in this process, as the host's user, which is far cheaper than a command. */
  function view() {
    process.env.XDG_STATE_HOME = join(host.home.path, '.local/state');
    const log = latestLoop(findProject(project.dir));
    return log && loopView(log);
  }

  return {
    ...project,
    view,
    /** Types /todolist-loop in a new session, and returns that session. */
    async start(speaker = {}) {
      const session = await project.createSession();
      await session.command('todolist-loop', '', speaker);
      return session;
    },
    reaches: (status: string, detail = '') =>
      expect.poll(view).toMatchObject({ status, ...(detail && { detail: expect.stringContaining(detail) }) }),
    nodes: () => Object.fromEntries(view().nodes.map(({ id, status, attempts }) => [id, `${status} ${attempts}`])),
    asked: (role: string, node?: string) =>
      project.requests.map(roleRequest).filter((each) => each.role === role && (node ?? each.node) === each.node),
    childrenOf: async ({ id }) => (await project.sessions()).filter(({ parentId }) => parentId === id),
    has: (file: string) => existsSync(path(file)),
    read: (file: string) => readFileSync(path(file), 'utf8'),
    write: (file: string, text = '') => writeFileSync(path(file), text),
  };
}

/** All that lmas has shown in a session. */
export async function shown(session) {
  return (await session.messages()).map(({ text, description }) => description ?? text).join('\n');
}
