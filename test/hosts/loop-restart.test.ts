import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { listProcesses } from '../../runtime/system/process/table.ts';
import { graphOf, heldCommand, loopProject, NEVER, shown } from '../support/loops.ts';
import { onEachOpenCode } from '../support/opencode.ts';

const startJob = { tool: 'lmas_start', input: { command: heldCommand('job') } };

onEachOpenCode({}, (host) => {
  test('kill -9 while a node executes, sleeps and is checked costs no attempt, and repeats no node, job or gate', async () => {
    const overlaps = [];
    const nodes = { done: {}, long: { gate: { command: heldCommand('gate') } } };
    const loop = loopProject(host, graphOf(nodes), {
      executor({ node, isFirst, text }) {
        if (node === 'done') return undefined;
        if (isFirst) return host.shell('echo $$ > pid; sleep 600; true');
        if (!text.includes('no fault of yours')) return undefined;
        overlaps.push(listProcesses().some(({ pid }) => pid === Number(loop.read('pid'))));
        return startJob;
      },
    });
    async function crash(whileDown: () => unknown) {
      await host.kill();
      // A child that the host had just forked holds its presence until it has started its own program.
      await loop.reaches('interrupted');
      await whileDown();
      await host.start();
      await loop.open();
    }

    const session = await loop.start();
    await expect.poll(() => loop.has('pid')).toBe(true);
    await crash(() => {});
    await loop.reaches('running', 'sleeping');
    expect(overlaps).toEqual([false]);
    await crash(() => loop.write('job.go'));
    await expect.poll(() => loop.has('gate.starts')).toBe(true);
    await crash(() => loop.write('gate.go'));
    await loop.reaches('completed');

    expect(loop.nodes()).toEqual({ done: 'DONE 1', long: 'DONE 1' });
    expect([loop.read('job.starts'), loop.read('gate.starts')]).toEqual(['x\n', 'x\n']);
    expect([loop.asked('executor', 'done').length, loop.asked('executor', 'long').length]).toEqual([1, 4]);
    expect(await loop.childrenOf(session)).toHaveLength(2);
    await expect.poll(async () => (await shown(session)).match(/was interrupted, and goes on/g)).toHaveLength(3);
  });

  test('a one-shot run takes no loop over, and after a change of branch the loop comes back paused', async () => {
    let hasRestarted = false;
    const loop = loopProject(host, graphOf({ a: {} }), { executor: () => (hasRestarted ? undefined : NEVER) });
    const session = await loop.start();
    await expect.poll(() => loop.requests).toHaveLength(1);
    await host.stop();
    await loop.reaches('interrupted');
    hasRestarted = true;
    expect(await loop.run('Hello')).toMatchObject({ exitCode: 0 });
    expect(loop.view()).toMatchObject({ status: 'interrupted', nodes: [{ status: 'WIP' }] });

    execFileSync('git', ['checkout', '--quiet', '-b', 'elsewhere'], { cwd: loop.dir });
    await host.start();
    await loop.open();
    await expect.poll(() => shown(session)).toContain('the git branch changed from main to elsewhere');
    await session.command('resume-loop');
    await loop.reaches('completed');
  });

  test.runIf(host.version === 2)(
    'a project that is unloaded while a node sleeps or is checked comes back',
    async () => {
      const loop = loopProject(host, graphOf({ a: { gate: { command: heldCommand('gate') } } }), {
        executor: ({ isFirst }) => (isFirst ? startJob : undefined),
      });
      async function unloadThenEnd(name: string) {
        await loop.api('DELETE', '/api/debug/location');
        await loop.reaches('interrupted');
        loop.write(`${name}.go`);
      }
      await loop.start();
      await loop.reaches('running', 'sleeping');
      await unloadThenEnd('job');
      await expect.poll(() => loop.has('gate.starts')).toBe(true);
      await unloadThenEnd('gate');
      await loop.reaches('completed');
      expect([loop.nodes(), loop.requests.length]).toEqual([{ a: 'DONE 1' }, 3]);
    },
  );
});
