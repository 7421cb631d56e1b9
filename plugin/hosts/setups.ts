import { LmasError } from '../../runtime/errors.ts';
import { findOnPath } from '../../runtime/system/process/exec.ts';
import type { HostSetup } from '../setup/host-setup.ts';
import { claudeSetup } from './claude/setup.ts';
import { codexSetup } from './codex/setup.ts';
import { openCodeSetup } from './opencode/setup.ts';

export const HOSTS: HostSetup[] = [openCodeSetup, claudeSetup, codexSetup];
export const AGENT_CHOICES: string[] = [...HOSTS.map(({ name }) => name), 'detected', 'all'];

/** The hosts that the values of `--agent` stand for. */
export function chooseHosts(agents: string[]): HostSetup[] {
  const chosen = HOSTS.filter(
    ({ name }) => agents.includes('all') || agents.includes(name) || (agents.includes('detected') && findOnPath(name)),
  );
  if (chosen.length > 0) return chosen;
  const names = HOSTS.map(({ name }) => name).join(', ');
  throw new LmasError(`None of ${names} is on PATH.`, 'Install one, or name it with --agent.', 1);
}
