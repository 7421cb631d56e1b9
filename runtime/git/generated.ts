import { basename } from 'node:path';

const names = (list: string): Set<string> => new Set(list.trim().split(/\s+/));

/** What package managers install and tools cache. Any of it can be made again. */
const DEPENDENCIES = names(`
  node_modules bower_components .pnpm-store .yarn .venv venv .tox .nox __pycache__ .mypy_cache .pytest_cache .ruff_cache
  .cache .parcel-cache .turbo .gradle .terraform .dart_tool .stack-work .zig-cache Pods vendor target`);

const BUILD_OUTPUT = names('dist build _build .build .next .nuxt .svelte-kit coverage htmlcov');

const LOCKFILE = /(\.lockb?|\.lockfile|[-.]lock\.(json|ya?ml|hcl)|^npm-shrinkwrap\.json|^go\.sum|^Package\.resolved)$/;
const GENERATED_NAME = /(\.min\.(js|css)|\.map|\.snap|\.pb\.\w+|_pb2(_grpc)?\.pyi?|[._]generated\.\w+)$/;

export function isDependencyFolder(path: string): boolean {
  return DEPENDENCIES.has(basename(path));
}

/** Whether the path is, or lies in, a folder of dependencies, caches or build output. */
export function isInGeneratedFolder(path: string): boolean {
  return path.split('/').some((name) => DEPENDENCIES.has(name) || BUILD_OUTPUT.has(name));
}

export function isLockfile(path: string): boolean {
  return LOCKFILE.test(basename(path));
}

/** Judged by its name alone. */
export function looksGenerated(path: string): boolean {
  return isLockfile(path) || GENERATED_NAME.test(path) || isInGeneratedFolder(path);
}
