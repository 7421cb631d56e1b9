import { fillIn } from './installed-copy.ts';

const SOURCES = { 'let-my-agent-sleep': 'shell-skill.md', 'lmas-loop': 'loop-skill.md' };

/** The text of each skill, by name, for an agent that reaches lmas through its shell. */
export function shellSkills(agent: string): [name: string, text: string][] {
  return Object.entries(SOURCES).map(([name, file]) => [
    name,
    fillIn(`plugin/setup/${file}`).replaceAll('{{agent}}', agent),
  ]);
}
