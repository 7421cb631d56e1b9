import type { PermissionReply } from '../ports/agent.ts';

/** Only a plain yes allows. Anything else refuses, and the agent is told those words. */
export function replyOf(text: string): PermissionReply {
  const word = text.toLowerCase().replace(/[.!]$/, '');
  if (word === 'always') return { decision: 'always' };
  if (['y', 'yes', 'ok', 'allow', 'once'].includes(word)) return { decision: 'once' };
  return { decision: 'reject', message: text };
}
