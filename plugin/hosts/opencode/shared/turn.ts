import * as z from 'zod';
import type { Turn } from '../../../../machines/review/events.ts';
import type { TurnOutcome, TurnRequest } from '../../../../runtime/reviews/agent.ts';
import type { TurnOutput } from '../../../../runtime/reviews/turn-command.ts';
import { clip } from '../../../../runtime/text.ts';
import type { Reply, Transcript } from './run-dialect.ts';

export type Evidence = {
  known: Pick<Turn, 'executable' | 'version' | 'profile'>;
  /** The session that the turn was told to use. */
  expected: string | undefined;
  /** The folder that it was started in. */
  cwd: string;
  startedAt: number;
  output: TurnOutput;
  transcript: Transcript | undefined;
};

const Message = z.object({ message: z.string() });
const ErrorEvent = z.object({ error: z.union([Message, z.object({ data: Message }).transform(({ data }) => data)]) });

export function sessionOf({ events }: TurnOutput): string | undefined {
  return events.map(({ sessionID }) => sessionID).find((id): id is string => typeof id === 'string' && id !== '');
}

/** OpenCode exits with 0 after much that is no good turn, so the exported session is the authority. */
export function judgeTurn(request: TurnRequest, evidence: Evidence): TurnOutcome {
  const { known, startedAt, output, transcript } = evidence;
  const replies = transcript?.replies.filter(({ createdAt }) => createdAt >= startedAt) ?? [];
  const errors = output.events
    .filter(({ type }) => type === 'error')
    .map((event) => clip(ErrorEvent.safeParse(event).data?.error.message ?? JSON.stringify(event.error) ?? '', 500));
  const id = transcript?.id ?? sessionOf(output);
  const turn: Turn = {
    ...known,
    exitCode: output.exitCode,
    events: { ...output.counts, errors },
    session: id === undefined ? undefined : { id, createdAt: transcript?.createdAt, directory: transcript?.directory },
    outcome: transcript?.outcome,
    models: [...new Set(replies.map(({ model, variant }) => (variant ? `${model}#${variant}` : model)))],
    messages: replies.length,
    tokens: replies.reduce((sum, { tokens }) => sum + tokens, 0),
    costUsd: replies.reduce((sum, { cost }) => sum + cost, 0),
  };
  const text = (replies.at(-1)?.parts ?? []).flatMap((part) => (part.type === 'text' && part.text) || []).join('\n');
  // A permission that is set to ask ends the turn so on OpenCode 1, and only standard error says why.
  const silence = text.trim() === '' ? `The reply was empty. ${output.stderrTail}`.trim() : undefined;
  return { turn, text, failure: faultOf(request, evidence, errors, replies) ?? silence };
}

function faultOf(
  { resume, model, variant }: TurnRequest,
  { known, expected, cwd, output, transcript }: Evidence,
  errors: string[],
  replies: Reply[],
): string | undefined {
  if (errors.length > 0) return `OpenCode reported an error: ${errors.at(-1)}`;
  if (output.exitCode !== 0) return `OpenCode exited with ${output.exitCode}. ${output.stderrTail}`.trim();
  if (!transcript) return `OpenCode gave no session that could be exported. ${output.stderrTail}`.trim();
  if (expected && transcript.id !== expected) return `OpenCode used the session ${transcript.id}, not ${expected}.`;
  if (resume && transcript.createdAt !== resume.createdAt) return `OpenCode created the session ${resume.id} anew.`;
  if (transcript.directory !== cwd) return `The session ran in ${transcript.directory}, not ${cwd}.`;
  if (transcript.outcome && transcript.outcome !== 'succeeded') return `The turn ended as ${transcript.outcome}.`;
  // OpenCode 1 falls back to its default agent, with all of that one's rights, if it does not find ours.
  const stranger = replies.find(({ agent }) => agent !== known.profile.name);
  if (stranger) return `The turn ran as the agent "${stranger.agent}", not under the rules that lmas gave it.`;
  const swapped = replies.find((reply) => (model && reply.model !== model) || (variant && reply.variant !== variant));
  if (swapped)
    return `OpenCode answered with ${swapped.model} (${swapped.variant ?? 'no variant'}), which was not asked for.`;
  return undefined;
}
