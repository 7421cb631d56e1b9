import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { commit } from '../../runtime/git/project.ts';

export const PLAN = '# Greet\n\nWrite greeting.txt.\n\n```proof\ngrep -q hello greeting.txt\n```\n';
export const FEEDBACK = JSON.stringify([{ id: 'F1', accepted: true, reason: 'The plan now says so.' }]);

/** A committed project with a plan, and `lmas review` in it. */
export function reviewProject(host, script, files = {}) {
  const project = host.project(script);
  commit(project.dir, { 'README.md': 'A needle.\n', 'PLAN.md': PLAN, ...files });
  return {
    ...project,
    /** Expects that exit code, and returns the JSON that was printed or else the refusal. */
    async review(exitCode, args, options?) {
      const result = await project.lmas(['review', ...args.split(' '), '--json'], options);
      expect(result.exitCode, `${args}\n${result.stdout}\n${result.stderr}`).toBe(exitCode);
      return result.stdout ? JSON.parse(result.stdout) : result.stderr;
    },
    read: (path) => readFileSync(join(project.dir, path), 'utf8'),
  };
}

/** Calls of OpenCode's file tools, whose parameter for the path has a different name in each version. */
export function fileTools({ version }) {
  const key = version === 1 ? 'filePath' : 'path';
  return {
    read: (path) => ({ tool: 'read', input: { [key]: path } }),
    write: (path, content) => ({ tool: 'write', input: { [key]: path, content } }),
  };
}
