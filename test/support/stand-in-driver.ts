import { loopContext } from '../../plugin/commands/loop-context.ts';
import { phraseNotice } from '../../plugin/render/loop.ts';
import { currentBranch } from '../../runtime/git/repository.ts';
import { driveLoops } from '../../runtime/loops/drive.ts';
import { readInputs } from '../../runtime/loops/inputs.ts';
import { startLoop } from '../../runtime/loops/start.ts';
import { FifoToken } from '../../runtime/system/process/liveness.ts';
import { findProject } from '../../runtime/system/project.ts';

const MODEL = { provider: 'stand', model: 'in' };
const APPROVAL =
  '<LMAS_RESULT>{"status": "done", "summary": "Did it.", "findings": [], "cause": "None."}</LMAS_RESULT>';

/**
 * The real driver with no host behind it, to test and measure what lmas itself does. `answer` gives the text of a
 * turn, or its state, or nothing for one that agrees.
 */
export function standInDriver(dir: string, answer = (_prompt: string, _session?): unknown => undefined) {
  const project = findProject(dir);
  const liveness = new FifoToken();
  const turns = new Map();
  const seen = { prompts: [], told: [], aborted: [], errors: [] };
  const agents = {
    check: async () => ({ isPriced: true }),
    open: async ({ folder }) => ({ agent: 'opencode', id: `session_${crypto.randomUUID()}`, folder }),
    async send({ session, number }, prompt) {
      seen.prompts.push(prompt);
      const given = (await answer(prompt, session)) ?? APPROVAL;
      turns.set(`${session.id}/${number}`, typeof given === 'string' ? { is: 'answered', texts: [given] } : given);
      follower.hint();
    },
    look: async ({ session, number }) => turns.get(`${session.id}/${number}`) ?? { is: 'unsent' },
    abort: async (session) => void seen.aborted.push(session.id),
    denied: async (_session, _paths) => [],
    usage: async () => ({ tokens: 10, cost: 0.01 }),
    watch: () => () => {},
  };
  const parent = {
    handoff: { adapter: 'stand-in' },
    models: () => ({}),
    defaultsOf: async () => ({ agent: 'build', model: MODEL }),
    environment: async () => process.env,
    tell: async (_session, text) => void seen.told.push(text),
  };
  const host = 'Stand-in';
  const driver = {
    project,
    host,
    agents: () => agents,
    parent,
    contextOf: (log) => loopContext(project, log),
    liveness,
    adoptsOrphans: true,
    phrase: phraseNotice,
  };
  const follower = driveLoops(driver, (error) => seen.errors.push(error));

  return {
    ...seen,
    agents,
    parent,
    project,
    hint: follower.hint,
    contextOf: driver.contextOf,
    async start(directory = dir, { file, id }: { file?: string; id?: string } = {}) {
      const origin = {
        host,
        session: 'parent',
        directory,
        holder: liveness.announce(),
        branch: await currentBranch(dir),
      };
      return startLoop(project, readInputs(project, file, directory), origin, { id, onCreated: follower.hint });
    },
    stop: () => follower.stop().then(() => liveness.withdraw()),
  };
}
