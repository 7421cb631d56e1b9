import { type AndOr, type Command, type PipelineNode, parse, type Statement } from 'unbash';
import { allNodesIn, argumentsOf, exitsWithFailure, nodesIn, programOf } from '../runs/script-nodes.ts';

// What can be told of a gate's command from its text and its output.

const NOT_EXECUTABLE = 126;
export const NOT_FOUND = 127;

/** Programs that run one of their arguments. */
const LAUNCHERS = new Set(['bash', 'sh', 'env', 'exec', 'command', 'timeout', 'nice', 'nohup', 'xargs']);

const FROM_LAUNCHER = new RegExp(`(^|[\\s/])(${[...LAUNCHERS].join('|')}): `);

/** Commands whose status says nothing about the work. `exit` is here for `exit 0`. */
const NO_CHECKS = new Set('true : exit echo printf sleep pwd date cd export set mkdir touch'.split(' '));

/** `bash: line 1: NAME: command not found` in any language, and the same from `env` and `timeout`. */
const SHELL_COMPLAINT = /(?:: |['‘])([^\s:'‘’]+)['’]?\s?: ([^:]+)$/;

/** How task runners say that they have no such task. */
const MISSING_TARGETS = [
  /Missing script: "?([^\s"]+)/i,
  /(?:Command|Script not found) "([^"]+)"/,
  /No rule to make target [`'‘]([^'’]+)['’]\./,
  /no such command: `([^`]+)`/,
  /: No module named ([\w.]+)$/m,
];

/**
 * The program that `command` itself needs and that does not exist, even if the command has passed without it.
 * One that is missing further down, in a script or a test, is part of the work and does not count.
 */
export function missingProgram(command: string, exitCode: number | undefined, output: string): string | undefined {
  const script = parse(command);
  if (exitCode === NOT_FOUND) return complainedOf(allNodesIn(script), output, /./);
  // A pipe, `!`, `if` or `$(…)` hides the status 127, so there only the shell's words show it.
  const others = new Set([...plainCommands(script.commands), ...optionalCommands(script)]);
  const hidden = allNodesIn(script).filter((node) => !others.has(node));
  return complainedOf(hidden, output, /not found|No such file/);
}

/** The file that `command` itself calls and that may not be executed, if that is why it failed. */
export function unexecutable(command: string, exitCode: number | undefined, output: string): string | undefined {
  return exitCode === NOT_EXECUTABLE ? complainedOf(allNodesIn(parse(command)), output, /./) : undefined;
}

/** The script, target or module that `command` asks a task runner for, and that the runner does not have. */
export function missingTarget(command: string, output: string): string | undefined {
  const words = new Set(allArguments(command));
  return MISSING_TARGETS.map((pattern) => pattern.exec(output)?.[1]).find((name) => name && words.has(name));
}

/** The file that `command` gives to sh, Python or Node to run, and that does not exist. */
export function missingScript(command: string, output: string): string | undefined {
  const file = /(?:sh: 0: cannot open|can't open file|Cannot find module) '?([^\s:']+)/.exec(output)?.[1];
  if (file === undefined) return undefined;
  return allArguments(command).find((word) => `/${file}`.endsWith(`/${word?.replace(/^\.\//, '')}`));
}

/** The folder that `command` could not `cd` into. */
export function missingFolder(command: string, output: string): string | undefined {
  const folder = /: cd: (.+): No such file/.exec(output)?.[1];
  return folder && command.includes(folder) ? folder : undefined;
}

export function syntaxError(command: string): string | undefined {
  return parse(command).errors?.[0]?.message;
}

/** True for `true`, `echo ok`, `npm test || true` and the like. In doubt it is false. */
export function cannotFail(command: string): boolean {
  const script = parse(command);
  return !script.errors?.length && !nodesIn(script).some(exitsWithFailure) && !listCanFail(script.commands);
}

/** The program among `nodes` that the shell or a launcher has last complained of, for a reason that matches `why`. */
function complainedOf(nodes: PipelineNode[], output: string, why: RegExp): string | undefined {
  const called = new Set(nodes.flatMap(programsCalled));
  for (const line of output.split('\n').reverse()) {
    const [, name = '', reason = ''] = SHELL_COMPLAINT.exec(line.slice(-500)) ?? [];
    if (called.has(name) && why.test(reason) && FROM_LAUNCHER.test(line)) return name;
  }
  return undefined;
}

/** The commands that end the script if they fail. With no status 127 they were found, whatever a test in them prints. */
function plainCommands(statements: readonly Statement[]): PipelineNode[] {
  return statements.flatMap(({ command, background }) => {
    const isChain = command.type === 'AndOr' && !command.operators.includes('||') && !nodesIn(command).some(isExit);
    return (isChain ? command.commands : [command]).flatMap((node) =>
      node.type === 'Command' && !background ? node : [],
    );
  });
}

function isExit(node: PipelineNode): boolean {
  return programOf(node) === 'exit';
}

/** The commands that have a fallback: an `else`, or as in `nproc || sysctl -n hw.ncpu`. Within `$(…)`, `|| true` is none. */
function optionalCommands(script: object): PipelineNode[] {
  const outer = new Set<unknown>(nodesIn(script));
  const lists = (allNodesIn(script) as (PipelineNode | AndOr)[]).filter((node) => node.type === 'AndOr');
  const beforeElse = nodesIn(script).flatMap((node) =>
    node.type === 'If' && listCanFail(node.else?.commands ?? []) ? nodesIn([node.clause, node.then]) : [],
  );
  const beforeOr = lists.flatMap((list) =>
    list.commands.flatMap((command, index) => {
      const next = list.commands[index + 1];
      if (!next || list.operators[index] !== '||' || !(outer.has(list) || canFail(next))) return [];
      if (command.type !== 'Pipeline') return nodesIn(command);
      return command.prefixes.some(({ type }) => type === 'Negation') ? [] : command.commands.slice(-1);
    }),
  );
  return [...beforeElse, ...beforeOr];
}

function allArguments(command: string): ReturnType<typeof argumentsOf> {
  return nodesIn(parse(command)).flatMap((node) => (node.type === 'Command' ? argumentsOf(node) : []));
}

function listCanFail(statements: readonly Statement[]): boolean {
  let stopsAtFailure = true;
  let lastCanFail = false;
  for (const { command, background } of statements) {
    const line = command.type === 'Command' ? [programOf(command), ...argumentsOf(command)].join(' ') : '';
    if (line === 'exit 0') return false;
    if (/^set [-+]\w*e/.test(line)) stopsAtFailure = line.startsWith('set -');
    lastCanFail = !background && canFail(command);
    if (lastCanFail && stopsAtFailure) return true;
  }
  return lastCanFail;
}

function canFail(node: PipelineNode | AndOr): boolean {
  switch (node.type) {
    case 'Command':
      return commandCanFail(node);
    case 'AndOr':
      return node.commands
        .map(canFail)
        .reduce((left, right, index) => (node.operators[index - 1] === '||' ? left && right : left || right));
    case 'Pipeline':
      if (node.prefixes.some(({ type }) => type === 'Negation')) return programOf(node.commands.at(-1)) !== 'false';
      return node.commands.slice(-1).some(canFail);
    case 'If':
      return [node.then, ...node.elif.map(({ then }) => then), node.else].some((body) =>
        listCanFail(body?.commands ?? []),
      );
    case 'Subshell':
    case 'BraceGroup':
      return listCanFail(node.body.commands);
    case 'Redirected':
      return canFail(node.command);
    default:
      return true;
  }
}

function commandCanFail(command: Command): boolean {
  const program = programOf(command);
  const words = argumentsOf(command);
  if (program === '') return command.prefix.some((part) => part.type === 'Assignment' && /\$\(|`/.test(part.text));
  if ((program === 'bash' || program === 'sh') && words[0] === '-c') return !cannotFail(words[1] ?? '');
  // With no file test and nothing to expand, the result is the same whatever the work.
  if (program === 'test' || program === '[')
    return words.some((word) => /[$`*?]|^-([a-hkpr-xGLNOS]|nt|ot|ef)$/.test(word));
  if (program === 'ls') return words.some((word) => !/^(-.*|\.)$/.test(word));
  return !NO_CHECKS.has(program);
}

function programsCalled(node: PipelineNode): string[] {
  if (node.type !== 'Command' || !node.name) return [];
  return [node.name.value, ...(LAUNCHERS.has(programOf(node)) ? argumentsOf(node) : [])];
}
