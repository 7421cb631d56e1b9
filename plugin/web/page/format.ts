const COMPACT = new Intl.NumberFormat('en', { notation: 'compact', maximumFractionDigits: 1 });
const RELATIVE = new Intl.RelativeTimeFormat('en', { numeric: 'auto' });
const DATE = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'medium' });
const MINUTE = new Intl.DateTimeFormat(undefined, { timeStyle: 'short', hourCycle: 'h23' });
const SECOND = new Intl.DateTimeFormat(undefined, { timeStyle: 'medium', hourCycle: 'h23' });
const UNITS = [
  ['day', 86_400_000],
  ['hour', 3_600_000],
  ['minute', 60_000],
] as const;

export function plural(count: number, noun: string): string {
  return `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;
}

export function compact(count: number): string {
  return COMPACT.format(count);
}

export function bytes(count: number): string {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(1, count)) / 3));
  return `${Number((count / 1000 ** power).toFixed(1))} ${['B', 'kB', 'MB', 'GB', 'TB'][power]}`;
}

export function ago(ms: number): string {
  const [unit, size] = UNITS.find(([, each]) => Math.abs(ms) >= each) ?? [];
  return unit && size ? RELATIVE.format(-Math.trunc(ms / size), unit) : 'just now';
}

// A damaged log can hold any number, and a formatter throws for one that is no date.

export function dateAndTime(at: number): string {
  return isDate(at) ? DATE.format(at) : '?';
}

export function timeOfDay(at: number, precision: 'minute' | 'second'): string {
  return isDate(at) ? (precision === 'minute' ? MINUTE : SECOND).format(at) : '?';
}

/** `NEWER_FORMAT` and `light_review` as `Newer format` and `Light review`. */
export function words(name: string): string {
  return capitalized(name.toLowerCase().replaceAll('_', ' '));
}

export function capitalized(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

function isDate(at: number): boolean {
  return !Number.isNaN(new Date(at).getTime());
}
