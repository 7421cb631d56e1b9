import { basename } from 'node:path';
import { isLockfile } from '../../machines/graph/setup-inputs.ts';
import { isGenerated } from '../../machines/node/concerns/generated.ts';

/** What package managers install and tools cache. A worktree keeps these from one node to the next. */
const DEPENDENCIES = new Set(
  `node_modules bower_components .pnpm-store .yarn .venv venv .tox .nox __pycache__ .mypy_cache .pytest_cache .ruff_cache
  .cache .parcel-cache .turbo .gradle .terraform .dart_tool .stack-work .zig-cache Pods vendor target`.split(/\s+/),
);

const GENERATED_NAME = /(\.min\.(js|css)|\.map|\.snap|\.pb\.\w+|_pb2(_grpc)?\.pyi?|[._]generated\.\w+)$/;

export function isDependencyFolder(path: string): boolean {
  return DEPENDENCIES.has(basename(path));
}

/** Some projects commit their vendored dependencies. */
export function isNeverCommitted(folder: string): boolean {
  return isDependencyFolder(folder) && !['vendor', 'Pods', '.yarn'].includes(basename(folder));
}

/** Judged by its name alone. */
export function looksGenerated(path: string): boolean {
  return isLockfile(path) || GENERATED_NAME.test(path) || isGenerated(path);
}
