import type { JSX } from 'preact';

export const MOON = 'M14 9.6A6.4 6.4 0 1 1 6.4 2 5.1 5.1 0 0 0 14 9.6Z';
const RING = 'M8 1.5a6.5 6.5 0 1 0 0 13 6.5 6.5 0 0 0 0-13Z';

/** Outlines on a square of 16. Every state has a shape of its own, so that none is told by colour alone. */
const PATHS = {
  check: `${RING}M5.3 8.2l1.9 1.9 3.5-3.9`,
  cross: `${RING}M5.8 5.8l4.4 4.4m0-4.4-4.4 4.4`,
  running: `${RING}M6.7 5.6v4.8L10.5 8Z`,
  pause: `${RING}M6.5 5.7v4.6m3-4.6v4.6`,
  question: `${RING}M6.2 6.4a1.8 1.8 0 1 1 2.7 1.6c-.6.3-.9.6-.9 1.1M8 11.3v.1`,
  stop: `${RING}M3.5 12.5l9-9`,
  skip: `${RING}M5.2 5.8 7.4 8l-2.2 2.2m3.5-4.4L10.9 8l-2.2 2.2`,
  clock: `${RING}M8 4.7V8l2.2 1.4`,
  info: `${RING}M8 7.4v3.6M8 5v.1`,
  ring: RING,
  warning: 'M8 1.9 14.8 13.7H1.2ZM8 6.4v3.2M8 11.6v.1',
  moon: MOON,
  offline: 'M2 2l12 12M1.5 6.2a9.5 9.5 0 0 1 2-1.4M7 3.7a9.5 9.5 0 0 1 7.5 2.5M4 9a6 6 0 0 1 2.7-1.5M8 12.4v.1',
  lock: 'M3.5 7h9v6.5h-9ZM5.5 7V5a2.5 2.5 0 0 1 5 0v2',
  folder: 'M1.8 3.2h4.4l1.5 1.8h6.5v7.8H1.8Z',
  copy: 'M5.5 5.5h8v8h-8ZM10.5 3V2.5h-8v8H3',
  tick: 'M3 8.5l3.2 3.2L13 4.6',
  close: 'M3.5 3.5l9 9m0-9-9 9',
  plus: 'M8 3v10M3 8h10',
  minus: 'M3 8h10',
  left: 'M10 3 5 8l5 5',
  right: 'M6 3l5 5-5 5',
};

export type IconName = keyof typeof PATHS;

/** Without a `label`, it only decorates the text beside it. */
export function Icon({ name, label, tone }: { name: IconName; label?: string; tone?: string }): JSX.Element {
  return (
    <svg
      class={tone ? `icon is-${tone}` : 'icon'}
      viewBox="0 0 16 16"
      role="img"
      aria-label={label}
      aria-hidden={!label}
    >
      <path d={PATHS[name]} />
    </svg>
  );
}
