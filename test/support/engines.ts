import { afterAll, afterEach, beforeAll } from 'vitest';
import { createEngineHost, type EngineHost, type EngineName } from '../../fixtures/hosts/engines.ts';
import { listProcesses } from '../../runtime/system/process/table.ts';

/** One real agent for the tests of a `describe`. `stage` gives each a project whose model takes `steps` in order. */
export function useEngine(name: EngineName) {
  const engines = new Set();
  let host: EngineHost;
  beforeAll(async () => {
    host = await createEngineHost(name);
  });
  afterEach(async () => {
    for (const engine of engines) await engine.close().then(engine.kill);
    engines.clear();
  });
  afterAll(() => host.dispose());

  function toReply(step) {
    if (step?.run) return host.shell(step.run);
    return step?.ask ? host.askToRun(step.ask) : step;
  }

  function stage(steps, files = {}, env = {}) {
    const remaining = [...steps];
    const script = async () => toReply(await remaining.shift());
    const project = host.project(script, files);
    const start = () => {
      const engine = host.startEngine(project.dir, env);
      engines.add(engine);
      return engine;
    };
    let agent = start();
    return {
      ...project,
      agent,
      script,
      toReply,
      folder: project.dir,
      /** Adds steps that need the project's path. */
      add: (...more) => remaining.push(...more),
      async crash() {
        engines.delete(agent);
        await agent.kill();
        agent = start();
        return agent;
      },
    };
  }

  return { stage, host: () => host };
}

/** The processes whose command line matches, among those of the user whose home that is. */
export function processesOf(home: { path: string }, pattern: RegExp) {
  return listProcesses().filter(
    (entry) => pattern.test(entry.command()) && entry.environment().includes(`HOME=${home.path}`),
  );
}
