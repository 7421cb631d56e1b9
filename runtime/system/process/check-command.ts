import { checkCommand as check } from '../../runs/check-command.ts';
import { realWorld } from '../world.ts';

/** @deprecated Use runtime/runs/check-command.ts. */
export function checkCommand(script: string, env: NodeJS.ProcessEnv): string[] {
  return check(realWorld, script, env).command;
}
