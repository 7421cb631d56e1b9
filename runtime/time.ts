const pad = (value: number): string => String(value).padStart(2, '0');

/** Local time with its offset: `2026-07-01T13:45:10+09:00`. */
export function localTime(at: number): string {
  const east = -new Date(at).getTimezoneOffset();
  const clock = new Date(at + east * 60_000).toISOString().slice(0, 19);
  return `${clock}${east < 0 ? '-' : '+'}${pad(Math.floor(Math.abs(east) / 60))}:${pad(Math.abs(east) % 60)}`;
}

/** `45s`, `12m 05s` or `3h 07m`. */
export function formatDuration(ms: number): string {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  const minutes = Math.floor(seconds / 60);
  if (minutes === 0) return `${seconds}s`;
  if (minutes < 60) return `${minutes}m ${pad(seconds % 60)}s`;
  return `${Math.floor(minutes / 60)}h ${pad(minutes % 60)}m`;
}
