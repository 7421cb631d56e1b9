import { endingIn } from '../paths.ts';
import { blocks, type Format, inOrder, matches, type Span, textFormat } from './format.ts';
import { jsonFormat } from './json-format.ts';
import { MAKE_SETTINGS, makefile } from './makefile.ts';

/** A kind of file of which only parts are checks. */
export type MixedFile = {
  files: RegExp;
  format: Format;
  /** The names of the parts that are checks even if no gate is seen to run them. */
  checks: RegExp;
  /** In a source file, only a changed or removed test counts, and only a new suppression. Otherwise any change does. */
  holds?: 'tests' | 'suppressions';
  /** Whether a new file of this kind can change how older tests run. */
  isSettings?: boolean;
};

const EVERY = /^/;
const PYTHON_TOOLS =
  /^\[+(tool\]|(tool[.:])?["']?(pytest|coverage|mypy|ruff|pyright|pylint|flake8|pycodestyle|black|isort|tox|poe)\b|.*pytest11)/;
/** All but the options that say where modules are and what to emit, which new code can need. */
const STRICTNESS =
  /^(extends|include|exclude|files|compilerOptions\.(strict|no(?!Emit)|allow(Un|Js)|checkJs|skip|suppress|exact|always|useUnknown).*)$/;

const SECTION = /^[ \t]*(\[.*\])[ \t]*(?:#.*)?$(?:\n(?![ \t]*\[.*\][ \t]*(?:#.*)?$).*)*\n?/gm;
const CARGO_SWITCH = /^((?:doc|auto)?tests?|harness) *= *false.*\n?/gm;
const RUST_TESTS = /#\[cfg\(test\)\]\s*(?:#\[.*\]\s*)*(?:pub\S* )?(mod \w+)\s*\{/g;
const RUST_TEST_FILE = /#\[cfg\(test\)\]\s*(?:#\[.*\]\s*)*(?:pub\S* )?(mod \w+);/g;
const NPM_SETTING = /^[ \t]*(script[-_]shell|node[-_]options|if-present|ignore-scripts|workspaces?)\b.*\n?/gm;
const MAVEN_PLUGIN = /<plugin>(?:(?!<\/plugin>)[\s\S])*?(surefire|failsafe|jacoco|checkstyle)[\s\S]*?<\/plugin>/g;
const MAVEN_SWITCH = /<(skip\w*|maven\.test\.[\w.]+|test|testFailureIgnore|test\w*Directory)>[^<]*<\/\1>/g;
const GRADLE_BLOCK = /^[ \t]*((?:tasks\.)?(?:test|check|(?:withType|named)\W+[tT]est\b[^{\n]*))\s*\{/gm;
const GRADLE_SWITCH = /^[ \t]*((?:tasks\.)?test\.\w+|gradle\.startParameter)\b[^{\n]*$/gm;
const DOTNET_SWITCH = /<(IsTestProject|NoWarn|TreatWarningsAsErrors|VSTest\w+|RunSettingsFilePath)\b[^<]*<\/\1>/g;
const CMAKE_TEST =
  /^[ \t]*((?:add_test|set_tests_properties)\s*\(\s*(?:NAME\s+)?[^\s)]+|enable_testing\s*\()[^)]*\)/gim;
const JS_BRACES = /(["'`])(?:\\[\s\S]|(?!\1)[^\\])*\1|\/\/.*|\/\*[\s\S]*?\*\/|[{}]/g;
/** A comment that turns a linter or a type checker off for a whole file. One for a single line is left to reviewers. */
const SUPPRESSION =
  /^(?:\/\/|\/\*|#) *(@ts-nocheck|eslint-disable(?= *\*\/)|biome-ignore-all|mypy: *ignore-errors|type: *ignore|(?:flake8|ruff): *noqa|pylint: *skip-file).*\n?/gm;
/** The head of a Python function, class or module, and its docstring if it has one. */
const DOCSTRING =
  /^(?:[ \t]*(?:async )?(?:def|class) (\w+)[\s\S]*?:[ \t]*(?:#.*)?\n|(?<![\s\S])(?:#.*\n|\n)*)([ \t]*r?("""|''')[\s\S]*?\3.*\n?)?/gm;

/** Begins the name of a part that is a docstring. */
export const DOCTEST = '>>>';

const MIXED_FILES: MixedFile[] = [
  {
    files: endingIn('package.json'),
    format: jsonFormat(['scripts']),
    checks: /^(jest|mocha|ava|tap|c8|nyc|eslintConfig|eslintIgnore|prettier|xo|standard|wireit|config)$/,
  },
  { files: endingIn('composer.json'), format: jsonFormat(['scripts']), checks: /^$/ },
  { files: endingIn('deno.jsonc?'), format: jsonFormat(['tasks']), checks: /^(test|lint|fmt|exclude)$/ },
  { files: endingIn('[jt]sconfig*.json'), format: jsonFormat(['compilerOptions']), checks: STRICTNESS },
  { files: endingIn('(GNUm|M|m)akefile *.mk .?[jJ]ustfile'), format: makefile, checks: MAKE_SETTINGS },
  { ...text('.npmrc', (file) => matches(NPM_SETTING, file)), isSettings: true },
  { ...text('pyproject.toml setup.cfg', (file) => matches(SECTION, file)), checks: PYTHON_TOOLS, isSettings: true },
  text('Cargo.toml', (file) =>
    inOrder(
      matches(SECTION, file).filter(({ name }) => /^\[(\[test\]|(workspace\.)?lints|profile\.test)/.test(name)),
      matches(CARGO_SWITCH, file),
    ),
  ),
  { ...text('*.rs', (file) => inOrder(blocks(RUST_TESTS, file), matches(RUST_TEST_FILE, file))), holds: 'tests' },
  text('CMakeLists.txt', (file) => matches(CMAKE_TEST, file)),
  text('pom.xml', (file) => inOrder(matches(MAVEN_PLUGIN, file), matches(MAVEN_SWITCH, file)), false),
  text('build.gradle(.kts)?', (file) => inOrder(blocks(GRADLE_BLOCK, file), matches(GRADLE_SWITCH, file))),
  { ...text('*.(cs|fs|vb)proj Directory.Build.*', (file) => matches(DOTNET_SWITCH, file), false), isSettings: true },
  { ...text('vite.config.*', viteTests, false), isSettings: true },
  { ...text('*.[cm]?[jt]sx?', suppressions), holds: 'suppressions' },
  { ...text('*.py', (file) => inOrder(suppressions(file), docstrings(file))), holds: 'suppressions' },
];

export function mixedFileAt(path: string): MixedFile | undefined {
  return path.includes('node_modules/') ? undefined : MIXED_FILES.find(({ files }) => files.test(path));
}

/** Code generators put them in what they write. */
function suppressions(file: string): Span[] {
  return /@generated|generated (by|code|file)|auto-?generated/i.test(file.slice(0, 500))
    ? []
    : matches(SUPPRESSION, file);
}

/** A missing one has an empty span, which is where it can be put back. */
function docstrings(file: string): Span[] {
  return [...file.matchAll(DOCSTRING)].map(({ index, 0: whole, 1: owner = '', 2: docstring = '' }) => ({
    name: DOCTEST + owner,
    start: index + whole.length - docstring.length,
    end: index + whole.length,
  }));
}

/** With the comma after it, which would be left over if the block were taken out. */
function viteTests(file: string): Span[] {
  return blocks(/\b(test)["']?\s*:\s*\{/g, file, JS_BRACES).map((span) => ({
    ...span,
    end: span.end + Number(file[span.end] === ','),
  }));
}

function text(files: string, find: (text: string) => Span[], canAppend = true): MixedFile {
  return { files: endingIn(files), format: textFormat(find, { canAppend }), checks: EVERY };
}
