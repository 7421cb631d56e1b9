import { cpSync, readdirSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { createHome } from '../../fixtures/hosts/home.ts';
import { startRegistry } from '../../fixtures/registry.ts';
import { packagePath } from '../../runtime/package.ts';
import { findOnPath } from '../../runtime/system/process/exec.ts';
import { commit } from '../runtime/git/project.ts';
import { parseRecord, read } from '../support/runs.ts';

const home = createHome();
const registry = await startRegistry();
const clone = home.createProject();
const npm = (cwd: string, ...args: string[]) => home.run(cwd, 'npm', args, { reject: true });

beforeAll(() => {
  rmSync(join(home.bin, 'lmas'));
  home.env.PATH += `:${dirname(findOnPath('npm'))}`;
  home.write('.npmrc', `registry=${registry.url}\naudit=false\nfund=false\nupdate-notifier=false\n`);
  const generated = ['.git', '.lmas', 'dist', 'node_modules'];
  for (const name of readdirSync(packagePath('.')).filter((name) => !generated.includes(name))) {
    cpSync(packagePath(name), join(clone, name), { recursive: true });
  }
  commit(clone);
});
afterAll(() => registry.stop());

async function expectToRunAJob(...command: string[]) {
  const project = home.createProject();
  const [file, ...first] = command;
  const lmas = async (...args: string[]) =>
    (await home.run(project, file, [...first, ...args], { reject: true })).stdout;
  const { stdout } = parseRecord(await lmas('start', '--', 'sh', '-c', 'echo "it’s done"; exit 3'));
  // Only the watcher writes this file here, since no other command looks at the run.
  await expect.poll(() => read(dirname(stdout), 'completion_event.txt')).toContain('status: FAILED\nexit_code: 3\n');
  expect(read(stdout)).toBe('it’s done\n');
}

test('installed from a packed tarball, it has the bundles that are tested, and runs a job under both names', async () => {
  const prefix = join(home.path, 'from tarball');
  const [{ filename }] = JSON.parse((await npm(clone, 'pack', '--json', '--pack-destination', home.path)).stdout);
  await npm(home.path, 'install', '-g', '--prefix', prefix, `./${filename}`);
  await expectToRunAJob(join(prefix, 'bin/lmas'));
  await expectToRunAJob(join(prefix, 'bin/let-my-agent-sleep'));

  // All other tests run the checkout's bundles, so they say nothing of one that comes out differently here.
  const installed = join(prefix, 'lib/node_modules/lmas/dist');
  // The plugins' bundles are not minified, and name the folders that their packages were in.
  const bundles = ['cli.cjs', 'quick.cjs', 'web.cjs', 'page.js', 'page.css'];
  expect(bundles.filter((name) => read(installed, name) !== read(packagePath('dist'), name))).toEqual([]);
});

test('installed from a git URL, it runs a job to its end', async () => {
  const prefix = join(home.path, 'from-git');
  await npm(home.path, 'install', '-g', '--prefix', prefix, `git+file://${clone}`);
  await expectToRunAJob(join(prefix, 'bin/lmas'));
});

test('through npx it runs a job to its end, and what it installs outlives the npx cache', async () => {
  const npx = ['--yes', `git+file://${clone}`];
  await expectToRunAJob('npx', ...npx);
  await home.run(home.path, 'npx', [...npx, 'install', '--agent', 'all'], { reject: true });
  rmSync(join(home.path, '.npm'), { recursive: true });
  await expectToRunAJob(join(home.path, '.local/share/lmas/bin/lmas'));
});
