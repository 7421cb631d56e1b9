import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { stateFolderKey } from '../../runtime/system/known-projects.ts';
import { findOnPath } from '../../runtime/system/process/exec.ts';
import { BIN } from '../support/cli.ts';

export const CHROMIUM = findOnPath('chromium') ?? findOnPath('chromium-browser');

export async function launchBrowser() {
  const { chromium } = await import('playwright-core');
  return chromium.launch({ executablePath: CHROMIUM });
}

/** The real `lmas ui`, started in `cwd`. */
export async function startUi(cwd: string, args = ['--no-open'], env = {}) {
  const child = spawn(process.execPath, [BIN, 'ui', ...args], { cwd, env: { ...process.env, ...env } });
  const exited = once(child, 'exit');
  const ui = { pid: child.pid, stderr: '' };
  child.stderr.on('data', (text) => {
    ui.stderr += text;
  });
  const [line] = await Promise.race([once(createInterface(child.stdout), 'line'), exited]);
  if (typeof line !== 'string') throw new Error(`lmas ui exited: ${ui.stderr}`);
  const url = new URL(line);
  const api = (view, query = {}) => `${url.origin}/api/${view}${url.search}&${new URLSearchParams(query)}`;
  return Object.assign(ui, {
    url,
    api,
    get: async (view, query?) => (await fetch(api(view, query))).json(),
    act: (action, headers = {}) => fetch(api('act'), { method: 'POST', headers, body: JSON.stringify(action) }),
    /** The address of a log's page. `rest` is such as `/events?at=3`. */
    pageOf: (root, log, rest = '') => `${url}#/${keyOf(root)}/${log.definition.kind}/${log.id}${rest}`,
    stop: () => child.kill() && exited,
  });
}

export function keyOf(root: string) {
  return stateFolderKey(`${root}/.lmas`);
}
