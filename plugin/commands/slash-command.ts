import type { Driver } from '../../runtime/loops/driver.ts';
import type { Parent } from '../../runtime/ports/agent.ts';

/** A slash command as it was typed in a session. `hint` makes this host's driver look at the logs now. */
export type Invocation = Driver & { parent: Parent; directory: string; session: string; args: string; hint(): void };

/** Code answers it, with no model request. What `run` returns is shown in the session. */
export type SlashCommand = { name: string; description: string; run(call: Invocation): Promise<string | undefined> };
