import { existsSync, readdirSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';

const MANIFEST =
  /^(package\.json|deno\.jsonc?|pyproject\.toml|setup\.py|requirements\.txt|Cargo\.toml|go\.mod|Gemfile|composer\.json|pom\.xml|build\.gradle(\.kts)?|build\.sbt|mix\.exs|pubspec\.yaml|Package\.swift|CMakeLists\.txt|Makefile|.+\.[cf]sproj)$/;

/** For each ecosystem, its lockfiles and the command that installs just what each pins. The first that exists counts. */
const INSTALLS: Record<string, string>[] = [
  {
    'pnpm-lock.yaml': 'pnpm install --frozen-lockfile',
    'bun.lock': 'bun install --frozen-lockfile',
    'bun.lockb': 'bun install --frozen-lockfile',
    '.yarnrc.yml': 'yarn install --immutable',
    'yarn.lock': 'yarn install --frozen-lockfile',
    'package-lock.json': 'npm ci',
    'npm-shrinkwrap.json': 'npm ci',
  },
  {
    'uv.lock': 'uv sync --frozen',
    'poetry.lock': 'poetry install',
    'pdm.lock': 'pdm sync',
    'Pipfile.lock': 'pipenv sync --dev',
    'pixi.lock': 'pixi install --frozen',
  },
  { 'Cargo.lock': 'cargo fetch --locked' },
  { 'go.sum': 'go mod download' },
  { 'Gemfile.lock': 'bundle install' },
  { 'composer.lock': 'composer install' },
  { 'mix.lock': 'mix deps.get' },
];

/** What installs the project's dependencies in a fresh worktree, going by the lockfiles in its root. */
export function setupCommand(root: string): string | undefined {
  const commands = INSTALLS.flatMap(
    (lockfiles) => Object.entries(lockfiles).find(([file]) => existsSync(join(root, file)))?.[1] ?? [],
  );
  return commands.join(' && ') || undefined;
}

/** The nearest folder around `file` that has a manifest of its own, as a path from `root`. The root is none. */
export function packageAround(root: string, file: string): string | undefined {
  const folder = relative(root, dirname(file));
  if (folder === '' || folder.split('/')[0] === '..') return undefined;
  const hasManifest = readdirSync(join(root, folder)).some((name) => MANIFEST.test(name));
  return hasManifest ? folder : packageAround(root, dirname(file));
}
