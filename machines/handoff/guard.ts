/** A message on its way into a session, in no host's terms. */
export type Prompt = {
  text: string;
  /** The host marks it as written by a program. */
  isSynthetic: boolean;
  /** It came the way that typed text and slash commands do. A plugin can send that way too. */
  looksTyped: boolean;
  /** It starts no turn. */
  isSilent: boolean;
  /** Its metadata names it as a continuation. */
  isMarkedContinuation: boolean;
};

/**
 * Only a `continuation` is kept from a sleeping session. Only a `person` allows the agent a look at the job, and
 * decides which agent and model the wake uses.
 */
export type PromptKind = 'person' | 'notice' | 'continuation';

/** Oh My OpenAgent puts this on all that it sends, the results of real work included. */
const INITIATOR_MARKER = /<!--\s*OMO_INTERNAL_INITIATOR\s*-->/;
const NO_REPLY_MARKER = /<!--\s*OMO_INTERNAL_NOREPLY\s*-->/;

/** Openings that only Oh My OpenAgent's loops use. Its goal prompt has no other mark. */
const OMO_CONTINUATION =
  /^(ultrawork\s+)?\[SYSTEM DIRECTIVE: OH-MY-OPENCODE - ((TODO|BOULDER) CONTINUATION|(RALPH|ULTRAWORK) LOOP)|^Continue working toward the active thread goal\./;

/** What any plugin might say, and a person too. */
const GO_ON =
  /^(please\s+)?(continue|keep going|keep working|carry on|resume work(ing)?)([.!]*$|[.!,]?\s+(if|with|work(ing)?|on|from|until|to(ward)?|the|your|where)\b)/i;

export function classifyPrompt({ text, isSynthetic, looksTyped, isSilent, isMarkedContinuation }: Prompt): PromptKind {
  if (isSilent || NO_REPLY_MARKER.test(text)) return 'notice';
  if (isMarkedContinuation) return 'continuation';
  const isAutomatic = isSynthetic || INITIATOR_MARKER.test(text);
  if (looksTyped && !isAutomatic) return 'person';
  const words = text
    .replace(INITIATOR_MARKER, '')
    .replace(/<\/?system-reminder>/g, '')
    .trim();
  if (OMO_CONTINUATION.test(words) || (isAutomatic && GO_ON.test(words))) return 'continuation';
  return isAutomatic ? 'notice' : 'person';
}

/** Oh My OpenAgent does not wait for an answer to what it sends. Another plugin might. */
export function isFromOhMyOpenAgent(text: string): boolean {
  return INITIATOR_MARKER.test(text) || OMO_CONTINUATION.test(text.trim());
}
