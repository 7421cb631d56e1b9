import { useEffect, useState } from 'preact/hooks';

/** Through a tunnel, the server's clock is another machine's. */
let skew = 0;

export function setServerTime(now: number): void {
  skew = now - Date.now();
}

/** The server's time. With a `periodMs`, the component is drawn again that often. */
export function useNow(periodMs: number | undefined): number {
  const [, tick] = useState(0);
  useEffect(() => {
    if (periodMs === undefined) return;
    const timer = setInterval(() => document.hidden || tick(Date.now()), periodMs);
    return (): void => clearInterval(timer);
  }, [periodMs]);
  return Date.now() + skew;
}
