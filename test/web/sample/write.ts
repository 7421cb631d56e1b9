import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { hostname, tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { parseArgs } from 'node:util';
import { loopRoles, result, roleRequest } from '../../../fixtures/model/loop-roles.ts';
import { until } from '../../../fixtures/until.ts';
import { writeAs } from '../../../runtime/log/event-log.ts';
import { answerLoop } from '../../../runtime/loops/requests.ts';
import { packagePath } from '../../../runtime/package.ts';
import { startRun } from '../../../runtime/runs/start.ts';
import { commit, git, write } from '../../runtime/git/project.ts';
import { standInDriver } from '../../support/stand-in-driver.ts';
import { ANSWER, CAUSE, FILES, TURNS } from './story.ts';

// Writes the night's loop in .lmas.example/: the real driver, gates and worktrees, with a scripted agent. It runs SPEED
// times faster than the story, and the logs' times are then stretched. --keep leaves the project, to be looked at.

const SPEED = 100;
const NIGHT = Date.parse('2026-12-30T23:10:00Z');
const EXAMPLE = packagePath('.lmas.example');
const TOKENS_A_MINUTE = 21_000;

const { keep } = parseArgs({ options: { keep: { type: 'boolean' } } }).values;
const home = realpathSync(mkdtempSync(join(tmpdir(), 'lmas-sample-')));
const root = join(home, 'shop');
for (const name of Object.keys(process.env)) if (name !== 'PATH') delete process.env[name];
process.env.HOME = home;
writeAs('loop');

mkdirSync(root);
git(root, 'init', '--quiet', '--initial-branch=export');
commit(root, FILES);
const began = Date.now();
await playLoop();
for (const folder of ['loops', 'runs']) saveLogs(folder);
if (keep) console.log(root);
else rmSync(home, { recursive: true });

async function playLoop() {
  const driver = standInDriver(root);
  const sessions = new Map();
  const after = (minutes, act) => setTimeout(act, (minutes * 60_000) / SPEED);
  const reviewer = loopRoles({ root_cause: () => result({ cause: CAUSE, advice: null }) });
  driver.parent.defaultsOf = async () => ({ agent: 'build', model: { provider: 'scripted', model: 'main' } });
  Object.assign(driver.agents, {
    async open({ folder }) {
      const id = `ses_${crypto.randomUUID().replaceAll('-', '').slice(0, 16)}`;
      sessions.set(id, { messages: [], turns: [], minutes: 0 });
      return { agent: 'opencode', id, folder };
    },
    async send({ session: { id, folder }, number }, text) {
      const session = sessions.get(id);
      session.messages.push({ role: 'user', text });
      session.turns[number] = { is: 'working' };
      const { role, node } = roleRequest(session);
      const turn = role === 'executor' ? TURNS[node].shift() : { minutes: role === 'light_review' ? 2 : 4 };
      after(turn.minutes, async () => {
        write(folder, turn.files ?? {});
        if (turn.job) {
          const handoff = { adapter: 'stand-in', session: id, directory: folder };
          const launch = { command: ['sh', '-c', turn.job], cwd: folder, env: process.env };
          await startRun({ project: driver.project, format: 2, handoff, metadata: [['loop', log.id]], ...launch });
        }
        if (turn.status === 'blocked') after(ANSWER.minutes, () => answerLoop(log, ANSWER.text));
        const answer = turn.summary
          ? result({ status: turn.status ?? 'done', summary: turn.summary })
          : await reviewer(session);
        session.minutes += turn.minutes;
        session.turns[number] = { is: 'answered', texts: [answer] };
        driver.hint();
      });
    },
    look: async ({ session, number }) => sessions.get(session.id).turns[number] ?? { is: 'unsent' },
    async usage({ id }) {
      const tokens = sessions.get(id).minutes * TOKENS_A_MINUTE;
      return { tokens, cost: tokens / 500_000 };
    },
  });
  const log = await driver.start();
  await until('the loop to end', () => log.definition.isFinished(log.refresh().state) || driver.errors[0], 300_000);
  await driver.stop();
  if (driver.errors.length > 0) throw driver.errors[0];
}

/** Replaces the logs that an earlier run of this script saved. */
function saveLogs(folder) {
  const isOfNight = (id) => /_(20261230T23|20261231T0[0-5])/.test(id);
  for (const id of readdirSync(join(EXAMPLE, folder)).filter(isOfNight))
    rmSync(join(EXAMPLE, folder, id), { recursive: true });
  for (const id of readdirSync(join(root, '.lmas', folder)).filter((name) => !name.startsWith('.'))) {
    for (const name of ['events.jsonl', 'stdout.log', 'stderr.log']) {
      const file = join(root, '.lmas', folder, id, name);
      if (!existsSync(file) || readFileSync(file).length === 0) continue;
      const text = stretchTimes(readFileSync(file, 'utf8'));
      writeFileSync(file, text);
      const copy = join(EXAMPLE, folder, stretchIds(id), name);
      mkdirSync(dirname(copy), { recursive: true });
      writeFileSync(copy, stretchIds(withoutThisMachine(text)));
    }
  }
}

function stretched(at) {
  return NIGHT + Math.max(0, at - began) * SPEED;
}

/** A deadline stays as far from its record as it was. */
function stretchTimes(text) {
  return text.replace(/^.*?"at":(\d{13}).*$/gm, (line, at) =>
    line.replace(/(?<="(\w+)":)\d{13}\b/g, (time, key) =>
      key === 'deadline' ? stretched(at) + (time - at) : stretched(time),
    ),
  );
}

function stretchIds(text) {
  return text.replace(/(?<=_)(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)([+-]\d{4})/g, (_, y, mo, d, h, mi, s, zone) => {
    const at = stretched(Date.parse(`${y}-${mo}-${d}T${h}:${mi}:${s}${zone}`));
    return `${new Date(at).toISOString().replace(/[-:]|\..*/g, '')}+0000`;
  });
}

function withoutThisMachine(text) {
  return text
    .replaceAll(home, '/home/me')
    .replaceAll(packagePath(''), '/home/me/.local/share/lmas/package/')
    .replaceAll(`"${hostname()}"`, '"laptop"');
}
