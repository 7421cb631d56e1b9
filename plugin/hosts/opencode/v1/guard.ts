import { classifyPrompt, isFromOhMyOpenAgent } from '../../../../machines/handoff/guard.ts';
import { type Instance, SESSION_ASLEEP } from '../shared/instance.ts';
import type { Api } from '../shared/server-api.ts';
import type { Hooks } from './api.ts';
import { type Message, messagesBackTo, promptOf } from './messages.ts';

export function guardHooks(
  instance: Instance,
  api: Api,
): Pick<Hooks, 'chat.message' | 'experimental.compaction.autocontinue'> {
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
      if (instance.sleepingOn(sessionID).length === 0) return;
      // A turn that the compaction interrupted goes on. One that had ended is not started again.
      const lastStep = (await messagesBackTo(api, sessionID, isStep)).findLast(isStep);
      if (lastStep?.info.finish === 'stop') output.enabled = false;
    },
  };
}

function isStep({ info }: Message): boolean {
  return info.role === 'assistant' && info.summary !== true;
}
