import { readdirSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';

const MANIFEST =
  /^(package\.json|deno\.jsonc?|pyproject\.toml|setup\.py|requirements\.txt|Cargo\.toml|go\.mod|Gemfile|composer\.json|pom\.xml|build\.gradle(\.kts)?|build\.sbt|mix\.exs|pubspec\.yaml|Package\.swift|CMakeLists\.txt|Makefile|.+\.[cf]sproj)$/;

/** The nearest folder around `file` that has a manifest of its own, as a path from `root`. The root is none. */
export function packageAround(root: string, file: string): string | undefined {
  const folder = relative(root, dirname(file));
  if (folder === '' || folder.split('/')[0] === '..') return undefined;
  const hasManifest = readdirSync(join(root, folder)).some((name) => MANIFEST.test(name));
  return hasManifest ? folder : packageAround(root, dirname(file));
}
