import { setFlagsFromString } from 'node:v8';

/** For a process that mostly waits. Left to grow, V8's space for new objects adds 25 MB to it. */
export function keepMemorySmall(): void {
  if (!process.versions.bun) setFlagsFromString('--semi-space-growth-factor=1');
}
