import { classifyPrompt, isFromOhMyOpenAgent } from '../../../../machines/handoff/guard.ts';

import { type Instance, SESSION_ASLEEP } from '../shared/instance.ts';
import type { Hooks } from './api.ts';
import { promptOf } from './messages.ts';

export function guardHooks(instance: Instance): Pick<Hooks, 'chat.message' | 'experimental.compaction.autocontinue'> {
  return {
    async 'chat.message'({ sessionID, agent }, { parts }): Promise<void> {
      // The TUI and slash commands always name an agent.
      const prompt = promptOf(parts, agent !== undefined);
      if (classifyPrompt(prompt) !== 'continuation' || instance.sleepingOn(sessionID).length === 0) return;
      // Never returning stores nothing, shows nothing and sends no idle event for the sender to answer.
      if (isFromOhMyOpenAgent(prompt.text)) await new Promise(() => {});
      // That would hang a sender that waits for the answer, so any other is told.
      throw new Error(SESSION_ASLEEP);
    },

    // The host's own continuation after a compaction does not pass through `chat.message`.
    async 'experimental.compaction.autocontinue'({ sessionID }, output): Promise<void> {
      if (instance.sleepingOn(sessionID).length > 0) output.enabled = false;
    },
  };
}
