import { phraseNotice } from '../../plugin/render/loop.ts';
import { driveLoops } from '../../runtime/loops/drive.ts';
import { readInputs, startLoop } from '../../runtime/loops/start.ts';
import { LivenessToken } from '../../runtime/system/process/liveness.ts';
import { findProject } from '../../runtime/system/project.ts';

const MODEL = { provider: 'stand', model: 'in' };
const APPROVAL =
  '<LMAS_RESULT>{"status": "done", "summary": "Did it.", "findings": [], "cause": "None."}</LMAS_RESULT>';

/**
 * The real driver with no host behind it, to test and measure what lmas itself does. `answer` gives the text of a
 * turn, or its state, or nothing for one that agrees.
 */
export function standInDriver(dir: string, answer = (_prompt: string): unknown => undefined) {
  const project = findProject(dir);
  const liveness = new LivenessToken();
  const turns = new Map();
  const seen = { prompts: [], told: [], aborted: [], errors: [] };
  const agents = {
    host: 'Stand-in',
    handoff: { adapter: 'stand-in' },
    speakerOf: async () => ({ agent: 'build', model: MODEL }),
    models: async () => [MODEL],
    open: async () => `session_${crypto.randomUUID()}`,
    async send({ session, number }, prompt) {
      seen.prompts.push(prompt);
      const given = answer(prompt) ?? APPROVAL;
      turns.set(`${session}/${number}`, typeof given === 'string' ? { is: 'answered', texts: [given] } : given);
      follower.hint();
    },
    look: async ({ session, number }) => turns.get(`${session}/${number}`) ?? { is: 'unsent' },
    abort: async (session) => void seen.aborted.push(session),
    usage: async () => ({ tokens: 10, cost: 0.01 }),
    environment: async () => process.env,
    tell: async (_session, text) => void seen.told.push(text),
    onActivity: () => () => {},
  };
  const driver = { project, agents, liveness, adoptsOrphans: true, models: () => ({}), phrase: phraseNotice };
  const follower = driveLoops(driver, (error) => seen.errors.push(error));

  return {
    ...seen,
    agents,
    project,
    hint: follower.hint,
    async start(directory = dir) {
      const origin = { host: agents.host, session: 'parent', directory, holder: liveness.announce() };
      return startLoop(project, readInputs(project, undefined, directory), origin, { onCreated: follower.hint });
    },
    stop: () => follower.stop().then(() => liveness.withdraw()),
  };
}
