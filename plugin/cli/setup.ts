import { type Command, InvalidArgumentError } from 'commander';
import { LmasError, printError } from '../../runtime/errors.ts';
import { HttpUrl } from '../../runtime/system/http.ts';
import { findOnPath } from '../../runtime/system/process/exec.ts';
import { oneLine } from '../../runtime/text.ts';
import { HOST_NAMES, HOSTS, installedHosts } from '../hosts/all.ts';
import { type Checkup, examine } from '../setup/doctor.ts';
import type { DoctorOptions, HostSetup } from '../setup/host-setup.ts';
import { installCopy, installDir, isCopyInUse, launcherCommand, removeCopy } from '../setup/installed-copy.ts';
import { applySteps, type Step } from '../setup/steps.ts';
import { askYesNo } from './ask.ts';
import { parsedBy, report } from './output.ts';

type Options = DoctorOptions & { agent?: string[]; yes?: boolean; dryRun?: boolean; force?: boolean; json?: boolean };

/** `notes` are shown once the steps are done. */
type Plan = { steps: Step[]; notes: string[] };

const AGENT_CHOICES = [...HOST_NAMES, 'detected', 'all'];

export function register(program: Command): void {
  const command = (name: string, agents: string): Command =>
    program
      .command(name)
      .option('--agent <names>', `${AGENT_CHOICES.join(', ')}; repeatable (default: ${agents})`, collectAgents)
      .option('--json', 'print JSON');
  const changing = (name: string, agents: string): Command =>
    command(name, agents).option('-y, --yes', 'do not ask first').option('--dry-run', 'only show what would change');

  changing('install', 'detected')
    .description('set lmas up in OpenCode, Claude Code or Codex')
    .option('--force', 'replace a skill or plugin of the same name that lmas did not install')
    .addHelpText('after', '\nExample:\n  lmas install --agent claude,codex --dry-run')
    .action((options: Options) => carryOut(planInstall, options));

  changing('uninstall', 'all')
    .description('take lmas out again')
    .addHelpText('after', '\nExample:\n  lmas uninstall --agent codex')
    .action((options: Options) => carryOut(planUninstall, options));

  const doctor = command('doctor', 'detected')
    .description('check that each host really loads lmas, and starts headless')
    .option('--call-model', 'also send each agent one short prompt, which is billed')
    .option('--server-url <url>', 'ask this running OpenCode server instead', parsedBy(HttpUrl))
    .option('--directory <folder>', 'the project to load the OpenCode plugin in')
    .option('--workspace <id>', "the running server's workspace")
    .option('--server-username <name>', 'default: LMAS_OPENCODE_USERNAME, or opencode')
    .option('--server-password <password>', 'default: LMAS_OPENCODE_PASSWORD, which other users cannot see')
    .addHelpText('after', '\nExample:\n  lmas doctor --agent claude --call-model')
    .action(diagnose);
  // Let My Agent Sleep's doctor accepts these, and they have nothing to do in one that changes nothing.
  for (const flag of ['-y, --yes', '--dry-run', '--force']) doctor.addOption(doctor.createOption(flag).hideHelp());
}

function collectAgents(value: string, earlier: string[] = []): string[] {
  const agents = value.split(',').map((agent) => agent.trim().toLowerCase());
  if (agents.every((agent) => AGENT_CHOICES.includes(agent))) return [...earlier, ...agents];
  throw new InvalidArgumentError(`Use ${AGENT_CHOICES.join(', ')}.`);
}

/** The hosts that the values of `--agent` stand for. */
function chooseHosts(agents: string[]): Promise<HostSetup[]> {
  const wanted = agents.includes('detected') ? [...agents, ...installedHosts()] : agents;
  const chosen = HOST_NAMES.filter((name) => wanted.includes('all') || wanted.includes(name));
  if (chosen.length > 0) return Promise.all(chosen.map((name) => HOSTS[name].setup()));
  throw new LmasError(`None of ${HOST_NAMES.join(', ')} is on PATH.`, 'Install one, or name it with --agent.', 1);
}

async function planInstall(options: Options): Promise<Plan> {
  const hosts = await chooseHosts(options.agent ?? ['detected']);
  const steps = [installCopy(HOST_NAMES)];
  for (const host of hosts) steps.push(...(await host.install(options)));
  const notes = hosts.map(({ name, restart }) => (findOnPath(name) ? restart : `\`${name}\` is not on PATH yet.`));
  const doctor = `${launcherCommand()} doctor --agent ${hosts.map(({ name }) => name).join(',')}`;
  return { steps, notes: [...notes, `Check the result with \`${doctor}\`.`] };
}

async function planUninstall(options: Options): Promise<Plan> {
  const hosts = await chooseHosts(options.agent ?? ['all']);
  const steps = hosts.flatMap((host) => host.uninstall());
  const notes = hosts.filter(usesCopy).map(({ restart }) => restart);
  if ((await chooseHosts(['all'])).some((host) => !hosts.includes(host) && usesCopy(host))) return { steps, notes };
  if (isCopyInUse()) {
    return { steps, notes: [...notes, `A running job needs ${installDir()}. Run this again when it has ended.`] };
  }
  return { steps: [...steps, removeCopy()], notes };
}

function usesCopy(host: HostSetup): boolean {
  try {
    return host.uninstall().some(({ changes }) => changes.length > 0);
  } catch {
    // A config that cannot be read may well name it.
    return true;
  }
}

async function carryOut(plan: (options: Options) => Promise<Plan>, options: Options): Promise<void> {
  try {
    const { steps: planned, notes } = await plan(options);
    const steps = planned.filter(({ changes }) => changes.length > 0);
    const summaries = steps.map(({ summary }) => oneLine(summary));
    const isAsked = steps.length > 0 && !options.dryRun && !options.yes && process.stdin.isTTY;
    if (isAsked) await confirm(summaries);
    if (!options.dryRun) applySteps(steps);
    const closing = options.dryRun ? ['This was a dry run: nothing was changed.'] : notes;
    const lines = [...(steps.length === 0 ? ['There is nothing to change.'] : isAsked ? [] : summaries), ...closing];
    report(options, { dryRun: Boolean(options.dryRun), steps: summaries, notes }, () => lines.join('\n'));
  } catch (error) {
    printError(error);
    // Scripts written for Let My Agent Sleep expect 1, where other commands give 2.
    process.exitCode = 1;
  }
}

async function confirm(summaries: string[]): Promise<void> {
  console.error(summaries.join('\n'));
  if (!(await askYesNo('Go ahead?', { byDefault: true }))) throw new LmasError('You declined.', 'Nothing was changed.');
}

async function diagnose(options: Options): Promise<void> {
  const checkups: Checkup[] = [];
  const hosts = await chooseHosts(options.agent ?? [options.serverUrl ? 'opencode' : 'detected']);
  const withEngines = hosts.map((host) => ({ ...host, engine: HOSTS[host.name].engine }));
  for await (const checkup of examine(withEngines, options)) {
    checkups.push(checkup);
    if (options.json) continue;
    console.log(checkup.subject);
    for (const { level, message } of checkup.findings) console.log(`  ${level.padEnd(4)}  ${oneLine(message)}`);
  }
  const isHealthy = checkups.every(({ findings }) => findings.every(({ level }) => level !== 'fail'));
  report(options, { ok: isHealthy, checkups }, () => (isHealthy ? 'lmas is ready.' : 'lmas is not ready.'));
  process.exitCode = isHealthy ? 0 : 1;
}
