import { nameOf } from '../paths.ts';

/** What one simple command does, as far as it matters for finding checks. */
export type Invocation =
  | { does: 'cd'; folder: string }
  | { does: 'shell'; script: string }
  | { does: 'scripts'; manifest: string; section: string; names: string[]; folder: string; isEverywhere: boolean }
  | { does: 'make'; files: string[]; goals: string[]; folder: string }
  | { does: 'start'; file: string; isShell: boolean }
  | { does: 'test'; paths: string[] }
  | { does: 'configure'; file: string }
  | { does: 'import'; module: string }
  | { does: 'run'; program: string };

const WRAPPERS =
  /^(env|exec|command|time|timeout|nice|nohup|xargs|xvfb-run|cross-env|npx|bunx|c8|nyc|(uv|poetry|pipenv|pdm|hatch|coverage) run|(bundle|npm|pnpm|yarn) (exec|dlx))( |$)/;
const SHELLS = /^(sh|bash|dash|zsh|ksh|source|\.)$/;
const INTERPRETERS = /^(node|tsx|ts-node|bun|deno|python[\d.]*|ruby|perl|php|lua|Rscript)$/;
const RUNNERS = /^(jest|vitest|mocha|ava|tap|playwright|py\.?test|unittest|prove|rspec|phpunit|bats)$/;
const TOOLS = /^(npm|npx|make|go|cargo|mvn|gradle|dotnet|tsc|eslint|mypy|ruff|flake8|grep|diff|cmp|jq|curl|cc|gcc)$/;
const CONFIG_FLAGS = /^(-c|-r|--config(-file)?|--rcfile|--require|--import|--loader|--setup\w*|--test-reporter)$/;
const FOLDER_FLAGS = /^(-C|--prefix|--cwd|--dir|--directory|--working-directory)$/;
const EVERYWHERE = /^(-w|-ws|-r|-F|--workspaces?|--recursive|--filter|workspaces?)$/;

/** A program that a project uses and does not write, so that a new file of its name can only be a stand-in. */
export function isTool(program: string): boolean {
  return [SHELLS, INTERPRETERS, RUNNERS, TOOLS].some((names) => names.test(program));
}

export function invocations(words: string[]): Invocation[] {
  const [first, ...rest] = words;
  if (first === undefined) return [];
  const program = nameOf(first);
  const args = rest.flatMap((word) => /^(--[\w-]+)=(.*)$/s.exec(word)?.slice(1) ?? word);
  const own: Invocation[] = [{ does: 'run', program }];
  if (first.includes('/')) own.push({ does: 'start', file: first, isShell: false });
  const wrapper = WRAPPERS.exec([program, ...rest.slice(0, 1)].join(' '))?.[1];
  if (wrapper === undefined) return [...own, ...byProgram(program, args)];
  const inner = words.slice(wrapper.split(' ').length);
  const start = inner.findIndex((word) => !/^(-|\d|\w+=)/.test(word));
  return [...own, ...invocations(start < 0 ? [] : inner.slice(start))];
}

function byProgram(program: string, args: string[]): Invocation[] {
  const operands = args.filter((word) => !word.startsWith('-'));
  const folder = valuesOf(FOLDER_FLAGS, args)[0] ?? '.';
  if (program === 'cd' || program === 'pushd') return [{ does: 'cd', folder: operands[0] ?? '.' }];
  if (/^(g?make|just)$/.test(program)) {
    const given = valuesOf(/^(-f|--(make|just)?file)$/, args);
    const usual = program === 'just' ? ['justfile', 'Justfile', '.justfile'] : ['GNUmakefile', 'makefile', 'Makefile'];
    const goals = operands.filter((word) => ![folder, ...given].includes(word) && !/=|^\d+$/.test(word));
    return [{ does: 'make', files: given.length > 0 ? given : usual, goals, folder }];
  }
  if (SHELLS.test(program)) {
    const [script] = valuesOf(/^-\w*c$/, args);
    const file = operands.find((word) => word !== 'pipefail') ?? '';
    return [script === undefined ? { does: 'start', file, isShell: true } : { does: 'shell', script }];
  }
  const configs = valuesOf(CONFIG_FLAGS, args);
  const paths = operands.filter((word) => !configs.includes(word));
  const found = isTool(program) ? configs.map((file): Invocation => ({ does: 'configure', file })) : [];
  // Of a module that doctest is given, only the examples are checks.
  if (program === 'doctest') return [{ does: 'test', paths: paths.filter((path) => !path.endsWith('.py')) }];
  if (args.includes('--doctest-modules')) found.push({ does: 'run', program: 'doctest' });
  if (RUNNERS.test(program) || args.includes('--test')) return [...found, { does: 'test', paths }];
  const [module] = program.startsWith('python') ? valuesOf(/^-m$/, args) : [];
  if (module) return [{ does: 'import', module }, ...invocations(args.slice(args.indexOf('-m') + 1))];
  const file = paths.find((word) => word !== 'run');
  if (file && INTERPRETERS.test(program)) found.push({ does: 'start', file, isShell: false });
  return [...found, ...packageScripts(program, args, folder)];
}

/** Any operand may be a script's name. Those that the manifest lacks come to nothing. */
function packageScripts(program: string, args: string[], folder: string): Invocation[] {
  const own = args.slice(0, args.includes('--') ? args.indexOf('--') : undefined);
  const operands = own.filter((word) => !word.startsWith('-'));
  const names = operands.map((word) => (/^(t|tst|it|cit)$/.test(word) ? 'test' : word.replace(/^npm:/, '')));
  const isEverywhere = /^(turbo|lerna|nx)$/.test(program) || own.some((word) => EVERYWHERE.test(word));
  const run = { does: 'scripts', section: 'scripts', names, folder, isEverywhere } as const;
  if (program === 'composer') return [{ ...run, manifest: 'composer.json' }];
  if (program === 'deno') return [{ ...run, manifest: 'deno.json', section: 'tasks' }];
  const isNode = /^(npm|pnpm|yarn|bun|turbo|lerna|nx|npm-run-all|run-[sp]|concurrently)$/.test(program);
  if (!isNode && !(program === 'node' && args.includes('--run'))) return [];
  // `yarn jest` runs the program if there is no script of that name.
  return [{ ...run, manifest: 'package.json' }, ...(isTool(operands[0] ?? '') ? invocations(operands) : [])];
}

function valuesOf(flag: RegExp, args: string[]): string[] {
  return args.filter((_, index) => flag.test(args[index - 1] ?? ''));
}
