import type { JSX } from 'preact';
import type { NodeView } from '../../../../machines/loop/view.ts';
import { words } from '../format.ts';
import { Icon, type IconName } from './icon.tsx';

export type Tone = 'good' | 'bad' | 'attention' | 'busy' | 'sleep' | 'quiet';
export type Look = { tone: Tone; icon: IconName; label: string };

const LOOKS: [Tone, IconName, string][] = [
  ['good', 'check', 'completed succeeded done accepted approved passed holds'],
  ['bad', 'cross', 'failed incomplete'],
  ['bad', 'clock', 'timeout'],
  ['bad', 'warning', 'lost damaged blocked'],
  ['attention', 'warning', 'unverified interrupted newer_format stale revise unknown'],
  ['attention', 'question', 'waiting'],
  ['attention', 'pause', 'paused'],
  ['busy', 'running', 'running finalizing'],
  ['busy', 'clock', 'pending'],
  ['quiet', 'stop', 'cancelled abandoned'],
  ['quiet', 'ring', 'missing empty'],
];

const BY_PHASE: Record<string, [Tone, IconName]> = {
  waiting: ['attention', 'question'],
  running: ['busy', 'running'],
  ended: ['quiet', 'check'],
};

/** How any status of a run, a loop, a review or one of its parts is drawn. One that has no look gets its `phase`'s. */
export function lookOf(status: string, phase = 'ended'): Look {
  const known = LOOKS.find(([, , names]) => names.split(' ').includes(status.toLowerCase()));
  const [tone = 'quiet', icon = 'ring'] = known ?? BY_PHASE[phase] ?? [];
  return { tone, icon, label: words(status) };
}

export function nodeLook({ status, concerns, note = '' }: NodeView): Look {
  if (status === 'NEW') return { tone: 'quiet', icon: 'ring', label: 'Not started' };
  if (status === 'SKIP') return { tone: 'quiet', icon: 'skip', label: 'Skipped' };
  if (status === 'FAIL') return lookOf('failed');
  if (status === 'DONE')
    return concerns.length > 0 ? { ...lookOf('unverified'), label: 'Done, with concerns' } : lookOf('done');
  if (note.startsWith('sleeping')) return { tone: 'sleep', icon: 'moon', label: 'Sleeping' };
  if (/^waiting(,|$)/.test(note)) return { ...lookOf('waiting'), label: 'Waiting for you' };
  return ['cancelled', 'paused', 'interrupted'].includes(note)
    ? lookOf(note)
    : { ...lookOf('running'), label: 'In progress' };
}

export function StatusIcon({ look }: { look: Look }): JSX.Element {
  return <Icon name={look.icon} tone={look.tone} label={look.label} />;
}

export function Badge({ look }: { look: Look }): JSX.Element {
  return (
    <span class={`badge is-${look.tone}`}>
      <Icon name={look.icon} />
      {look.label}
    </span>
  );
}
