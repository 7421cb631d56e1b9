import type { Agents } from '../runtime/reviews/agent.ts';
import { claudeInspector } from './claude/inspector.ts';
import { openCodeAgent } from './opencode/agent.ts';

export const AGENTS: Agents = { opencode: openCodeAgent, claude: claudeInspector };
