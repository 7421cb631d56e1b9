import type { ReviewAgents } from '../../runtime/reviews/agent.ts';
import { claudeInspector } from './claude/inspector.ts';
import { openCodeAgent } from './opencode/agent.ts';

export const AGENTS: ReviewAgents = { opencode: openCodeAgent, claude: claudeInspector };
