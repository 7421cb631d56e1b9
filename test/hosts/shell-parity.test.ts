import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { obeying, runsOf, sleepingSession, start, untilEvent } from '../support/handoffs.ts';
import { onEachOpenCode } from '../support/opencode.ts';
import { otherPlugin } from '../support/plugins.ts';
import { read } from '../support/runs.ts';

const setsVariable = otherPlugin(
  'sets-variable',
  `async () => ({ 'shell.env': async (_, { env }) => { env.FROM_PLUGIN = 'yes'; } })`,
  `async (ctx) => { await ctx.shell.hook('create.before', (start) => { start.env.FROM_PLUGIN = 'yes'; start.shell = '/bin/sh'; }); }`,
);
const permissions = { shell: { '*': 'allow', 'touch *': 'deny', 'mkdir *': 'ask' }, external_directory: 'deny' };
const agents = { shellless: { permissions: { shell: 'deny' } } };

onEachOpenCode({ permissions, agents, plugins: [setsVariable], env: { FROM_USER: 'é "x"' } }, (host) => {
  test('a command that the shell tool is denied never runs, however it is put', async () => {
    const commands = [
      'touch z',
      'echo a && touch z',
      'echo a\ntouch z > /dev/null',
      'echo $(touch z)',
      'echo "`touch z`" | cat',
      'for i in 1; do (touch z); done',
      'cat <<END\n$(touch z)\nEND',
      'cd .. && echo outside',
      `echo ${'x'.repeat(70_000)}; touch z`,
      `echo ${'x'.repeat(70_000)}; cd ..`,
    ];
    const project = host.project(
      obeying({ all: { calls: commands.flatMap((command) => [host.shell(command), start(command)]) } }),
    );
    const session = await project.createSession();
    await session.prompt('do all');

    const calls = (await session.messages()).flatMap(({ tools }) => tools);
    expect(calls.map(({ status }) => status)).toEqual(commands.flatMap(() => ['error', 'error']));
    for (const { output } of calls.filter(({ name }) => name === 'lmas_start')) expect(output).toMatch(/rule|denied/i);
    expect(readdirSync(project.dir)).toEqual(['.git']);
  });

  test('bad arguments start nothing, and each is named', async () => {
    const refusals = [
      [start('echo a', { cwd: '..' }), /rule|denied/i],
      [start('echo a', { cwd: 'missing' }), /no folder .*missing/],
      [start(5), /expected string/i],
      [start(' '), /empty/],
      [start('echo a', { timeout: 'soon' }), /"soon" is not a duration/],
      [start('echo a', { server_url: 'http://elsewhere.invalid' }), /neither loopback nor/],
      [start('echo a', { server_url: 'not a url' }), /not a plain http/],
    ];
    const project = host.project(obeying({ all: { calls: refusals.map(([call]) => call) } }));
    const session = await project.createSession();
    await session.prompt('do all');

    const calls = (await session.messages()).flatMap(({ tools }) => tools);
    expect(calls).toMatchObject(
      refusals.map(([, message]) => ({ status: 'error', output: expect.stringMatching(message) })),
    );
    expect(readdirSync(project.dir)).toEqual(['.git']);
  });

  test('an agent with no shell cannot run even a script with no command in it', async () => {
    const project = host.project(obeying({ all: { calls: [start('X=1 > z'), start('X=1'), start('cd .')] } }));
    const session = await project.createSession();
    await session.prompt('do all', { agent: 'shellless' });
    expect((await session.messages()).flatMap(({ tools }) => tools).map(({ status }) => status)).toEqual([
      'error',
      'error',
      'error',
    ]);
    expect(readdirSync(project.dir)).toEqual(['.git']);
  });

  test.each(['once', 'reject'])('a command that needs asking waits for the answer "%s"', async (decision) => {
    const project = host.project(obeying({ start: start('echo a; mkdir made') }));
    const session = await project.createSession();
    await session.send('do start');
    await expect.poll(project.permissions).toMatchObject([{ patterns: expect.arrayContaining(['mkdir made']) }]);
    expect(runsOf(project)).toEqual([]);

    await project.answer((await project.permissions())[0], decision);
    await session.idle();
    for (const run of runsOf(project)) await untilEvent(run, 'wake.delivered');
    expect([runsOf(project).length, existsSync(join(project.dir, 'made'))]).toEqual(
      decision === 'once' ? [1, true] : [0, false],
    );
  });

  test("the job runs once, with the shell tool's shell and environment", async () => {
    const describe = (file) => `(echo "$0"; env | grep -v -e ^LMAS_RUN_ -e ^SHLVL= -e ^_= | sort) >> ${file}`;
    const project = host.project(obeying({ shell: host.shell(describe('direct')), start: start(describe('job')) }));
    const { session, run } = await sleepingSession(project);
    await untilEvent(run, 'wake.delivered');
    await session.idle();
    await session.prompt('do shell');

    expect(read(project.dir, 'job')).toBe(read(project.dir, 'direct'));
    expect(read(project.dir, 'job')).toContain('FROM_PLUGIN=yes\nFROM_USER=é "x"\n');
  });
});
