const FENCE = /^\s*(`{3,}|~{3,})\s*([^\s`]*)[^`]*$/;
const SETS_UP_SHELL = /^((cd|pushd|export|unset|source|\.|set|umask|conda activate|nvm use)\s[^;&|]*|\w+=[^\s;&|]*)$/;

/**
 * The commands in a plan's fenced `proof` blocks: one for each line, or for several lines joined by backslashes.
 * A block that is quoted inside another fence or a comment, or is never closed, holds none.
 */
export function proofCommands(plan: string): string[] {
  const commands: string[] = [];
  let open: { fence: string; isProof: boolean; lines: string[] } | undefined;
  let isComment = false;
  for (const line of plan.split(/\r\n?|\n/)) {
    const [, fence = '', info = ''] = (line.length < 200 && FENCE.exec(line)) || [];
    if (!open) {
      isComment = (isComment || line.trimStart().startsWith('<!--')) && !line.includes('-->');
      if (fence && !isComment) open = { fence, isProof: info.toLowerCase() === 'proof', lines: [] };
    } else if (fence.startsWith(open.fence) && info === '') {
      if (open.isProof) commands.push(...commandsIn(open.lines));
      open = undefined;
    } else {
      open.lines.push(line);
    }
  }
  return commands;
}

/** A line such as `cd app`, which passes and leaves the lines after it to run in the wrong place. */
export function ineffectiveSetup(commands: string[]): string | undefined {
  return commands.slice(0, -1).find((command) => SETS_UP_SHELL.test(command) && !/^set -[eux]+$/.test(command));
}

function commandsIn(lines: string[]): string[] {
  return lines
    .filter((line) => !line.trimStart().startsWith('#'))
    .join('\n')
    .replaceAll('\\\n', '')
    .split('\n')
    .map((line) => line.trim().replace(/^\$ /, ''))
    .filter((line) => line !== '');
}
