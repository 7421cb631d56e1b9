import { describe } from 'vitest';
import { agentContract } from '../support/agent-contract.ts';
import { useEngine } from '../support/engines.ts';

describe.each(['OpenCode 1', 'OpenCode 2', 'Claude Code', 'Codex'] as const)('%s', (name) => {
  agentContract(useEngine(name).stage);
});
