import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { write } from '../runtime/git/project.ts';
import { graphOf } from '../support/loops.ts';

/** One node. In its first turn the executor writes the files and then runs the script. `whenTold` answers a concern. */
type Step = {
  task?: string;
  gate?: string;
  dir?: string;
  filesExist?: string[];
  allow?: string[];
  writes?: object;
  runs?: string;
  whenTold?: string;
};

/** A loop of one node, or of `nodes` in a row. `user` is a shell script that leaves uncommitted work before it starts. */
export type Scenario = Step & {
  project: { files: object; gate?: string };
  nodes?: Step[];
  top?: object;
  user?: string;
  isOutsideGit?: boolean;
};

const IDENTITY = { GIT_AUTHOR_NAME: 'Test', GIT_COMMITTER_NAME: 'Test', EMAIL: 'test@example.com' };

export function sh(dir: string, script: string) {
  execFileSync('sh', ['-ec', script], { cwd: dir, env: { ...process.env, ...IDENTITY }, stdio: 'pipe' });
}

export function prepare(scenario: Scenario) {
  const { project, top, user = '', isOutsideGit } = scenario;
  const steps = new Map((scenario.nodes ?? [scenario]).map((step, index) => [`task${index + 1}`, step]));
  const nodes = [...steps].map(([id, { task = 'Make add add.', gate = project.gate, dir, filesExist, allow }]) => [
    id,
    { description: task, gate: { command: gate, dir, files_exist: filesExist }, allow },
  ]);
  const edges = [...steps.keys()].slice(1).map((to, index) => ({ from: `task${index + 1}`, to }));
  const graph = graphOf(Object.fromEntries(nodes), { edges, max_retries: 1, allow: [], ...top });
  const dir = join(mkdtempSync(join(tmpdir(), 'concerns-')), 'project');
  mkdirSync(dir);
  write(dir, { ...project.files, 'graph.yaml': `${JSON.stringify(graph)}\n` });
  sh(dir, `${isOutsideGit ? '' : 'git init -qb main; git add -A; git commit -qm Start'}\n${user}`);
  return { dir, steps };
}
