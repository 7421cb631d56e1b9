import { endingIn, folderOf } from '../paths.ts';
import { isTestFile } from './tests.ts';

/** A kind of file that is configuration from end to end. */
export type Config = {
  tool: string;
  files: RegExp;
  /** The files that the tool judges. */
  judges(path: string): boolean;
  /** Whether it acts beyond the folder that it is in. */
  isWide?: boolean;
};

const JS = /\.([cm]?[jt]sx?|vue|svelte)$/;
const PYTHON = /\.py$/;
const PERL = /\.(t|pm|pl)$/;
const RUST = /\.rs$/;
const JVM = /\.(java|kt|scala|groovy)$/;
const DOTNET = /\.(cs|fs|vb)$/;

const CONFIGS: Config[] = [
  runner('jest', JS, 'jest*.(config|setup)*.* setupTests.* __mocks__/*'),
  runner('vitest', JS, 'vitest*.(config|workspace|projects|setup)*.*'),
  runner('mocha', JS, '.mocharc* mocha.opts'),
  runner('playwright', JS, 'playwright*.config.*'),
  runner('cypress', JS, 'cypress.(config.*|json)'),
  runner('tests', JS, '(ava|nyc|node|web-test-runner).config.* karma.conf.* jasmine.(json|mjs) .taprc .(nyc|c8)rc*'),
  runner('bun', JS, 'bunfig.toml'),
  linter('eslint', JS, '.eslint(rc*|ignore) eslint.config.* eslint-suppressions.json'),
  linter('biome', JS, 'biome.jsonc?'),
  linter('prettier', JS, '.prettier(rc*|ignore) prettier.config.*'),
  linter('linter', JS, '.oxlintrc.json .stylelint(rc*|ignore) stylelint.config.* .flowconfig knip.jsonc?'),
  runner('pytest', PYTHON, 'conftest.py .?pytest.(ini|toml) .coveragerc'),
  runner('tox', PYTHON, 'tox.(ini|toml) noxfile.py'),
  { ...runner('python', PYTHON, '(site|user)customize(.py|/__init__.py)'), isWide: true },
  linter('mypy', PYTHON, '.?mypy.ini'),
  linter('ruff', PYTHON, '.?ruff.toml'),
  linter('linter', PYTHON, '.flake8 .?pylintrc pyrightconfig.json .bandit'),
  { ...runner('prove', PERL, '.proverc Test/(More|Simple|Builder).pm Test2/V0.pm'), isWide: true },
  { ...linter('cargo', RUST, '.cargo/config(.toml)? .config/nextest.toml'), isWide: true },
  linter('clippy', RUST, '.?(clippy|rustfmt).toml'),
  linter('golangci-lint', /\.go$/, '.golangci.* staticcheck.conf'),
  { ...runner('maven', JVM, '.mvn/(maven|jvm).config junit-platform.properties testng.xml'), isWide: true },
  { ...linter('checkstyle', JVM, 'checkstyle*.xml detekt*.yml spotbugs*.xml'), isWide: true },
  runner('rspec', /\.rb$/, '.rspec(-local)? .simplecov'),
  linter('rubocop', /\.rb$/, '.rubocop*.yml .standard.yml'),
  runner('phpunit', /\.php$/, 'phpunit*.xml(.dist)?'),
  linter('phpstan', /\.php$/, '(phpstan*.neon|psalm*.xml|.?phpcs.xml)(.dist)?'),
  runner('dotnet', DOTNET, '*.runsettings xunit.runner.json'),
  linter('shellcheck', /\.(ba)?sh$/, '.?shellcheckrc'),
  linter('clang-tidy', /\.(c|cc|cpp|h)$/, '.clang-tidy'),
  linter('pre-commit', /./, '.pre-commit-config.yaml .markdownlint* .yamllint*'),
];

export function configAt(path: string): Config | undefined {
  return path.includes('node_modules/') ? undefined : CONFIGS.find(({ files }) => files.test(path));
}

/** A new file can weaken only what was there to be judged. The first configuration of a new package is work. */
export function governsOldFiles(
  path: string,
  { judges, isWide }: Omit<Config, 'tool' | 'files'>,
  old: string[],
): boolean {
  const folder = isWide ? '' : folderOf(path).replace(/__mocks__\/$/, '');
  return old.some((file) => file.startsWith(folder)) && old.some(judges);
}

function runner(tool: string, language: RegExp, files: string): Config {
  return { tool, files: endingIn(files), judges: (path: string): boolean => language.test(path) && isTestFile(path) };
}

function linter(tool: string, language: RegExp, files: string): Config {
  return { tool, files: endingIn(files), judges: (path: string): boolean => language.test(path) };
}
