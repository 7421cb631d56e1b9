import { createHmac } from 'node:crypto';
import { mkdirSync, readlinkSync, realpathSync, statfsSync, statSync, symlinkSync } from 'node:fs';
import { hostname } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { nanoid } from 'nanoid';
import { Owner } from '../../machines/log-definition.ts';
import { errorCode, ifPossible, ifPresent } from '../errors.ts';
import { parseJson } from '../json.ts';
import { ADOPTION_FILE, LOG_FILE } from '../log/event-log.ts';
import { userStateDir } from '../package.ts';
import type { LogHeader, OwnerMismatch, Ownership } from '../ports/world.ts';
import { readText } from './files.ts';

/** Linux's `statfs` numbers of NFS, SMB, CIFS, SMB2, Lustre, GPFS, BeeGFS, Ceph, AFS and PanFS. */
const NETWORK_FILE_SYSTEMS = new Set([
  0x6969, 0x517b, 0xff534d42, 0xfe534d42, 0x0bd00bd0, 0x47504653, 0x19830326, 0x00c36400, 0x5346414f, 0xaad7aaea,
]);

/** The most time between dating a log's first record and creating its file. */
const CREATION_MS = 2000;

const COPIED: OwnerMismatch = {
  kind: 'copied',
  reason: 'it was copied or cloned here, or written by another user or installation',
};

/** The mark of this user and machine on the log in `dir`. */
export function claimOwnership(dir: string): Owner {
  const identity = readIdentity() ?? createIdentity();
  const path = realpathSync(dir);
  return { stamp: stamp(identity, path), machine: machineName(), path, inode: inodeOf(dir) };
}

/** A log can make lmas run commands, so it is acted on only in the folder where this user started or adopted it. */
export function ownershipOf(dir: string, header: LogHeader): Ownership {
  const identity = readIdentity();
  const here = realpathSync(dir);
  const isStamped = (owner: Owner, path: string): boolean =>
    identity !== undefined && stamp(identity, path) === owner.stamp;
  const isOurs = (owner: Owner, origin: string | undefined): boolean =>
    isStamped(owner, here) ||
    (origin !== undefined && isStamped(owner, origin) && wasMoved(origin, here, owner, header));

  const { owner } = header;
  if (isStamped(owner, here)) return { mismatch: otherMachine(owner, dir) };
  const origin = owner.path ?? likelyOrigins(here, header.folders).find((path) => isStamped(owner, path));
  if (isOurs(owner, origin)) return { origin, mismatch: otherMachine(owner, dir) };
  const adopter = parseJson(Owner, readText(join(dir, ADOPTION_FILE)));
  return { origin, mismatch: adopter && isOurs(adopter, adopter.path) ? otherMachine(adopter, dir) : COPIED };
}

export function machineName(): string {
  return process.env.LMAS_MACHINE || hostname();
}

/** A rename keeps a folder's inode and a file's birth time. A copy, a clone and an unpacked archive get new ones. */
function wasMoved(origin: string, here: string, { inode }: Owner, { at }: LogHeader): boolean {
  const isOriginTaken = (ifPossible(() => realpathSync(origin)) ?? here) !== here;
  // Cleanup moves logs within the state folder, to be kept and no longer acted on.
  const isArchived = here.startsWith(`${dirname(dirname(origin))}/archive/`);
  if (isOriginTaken || isArchived) return false;
  if (inode !== undefined) return inode === inodeOf(here);
  return Math.abs(statSync(join(here, LOG_FILE)).birthtimeMs - at) < CREATION_MS;
}

/** 0.1.0 did not record where a log began. Usually that was in the state folder at or above a folder that it names. */
function likelyOrigins(here: string, folders: string[]): string[] {
  const tail = join(basename(dirname(dirname(here))), basename(dirname(here)), basename(here));
  return folders.flatMap(withAncestors).map((root) => join(root, tail));
}

function withAncestors(folder: string): string[] {
  const names = folder.split('/', 64);
  return names.map((_, index) => `${names.slice(0, index + 1).join('/')}/`);
}

/** A laptop or a container can change its host name, so another name means another machine only on a shared disk. */
function otherMachine({ machine }: Owner, dir: string): OwnerMismatch | undefined {
  if (machine === machineName()) return undefined;
  const isShared = process.env.LMAS_MACHINE || NETWORK_FILE_SYSTEMS.has(statfsSync(dir).type);
  return isShared ? { kind: 'remote', reason: `it belongs to the machine ${machine}` } : undefined;
}

/** Bound to the path, so that a published log does not help to forge another. */
function stamp(identity: string, path: string): string {
  return createHmac('sha256', identity).update(path).digest('base64url').slice(0, 22);
}

function inodeOf(dir: string): string {
  return String(statSync(dir, { bigint: true }).ino);
}

function readIdentity(): string | undefined {
  return ifPresent(() => readlinkSync(identityPath()));
}

function createIdentity(): string {
  mkdirSync(userStateDir(), { recursive: true, mode: 0o700 });
  try {
    // A symlink is created whole or not at all, and only the first of two racing processes gets to.
    symlinkSync(nanoid(), identityPath());
  } catch (error) {
    if (errorCode(error) !== 'EEXIST') throw error;
  }
  return readlinkSync(identityPath());
}

function identityPath(): string {
  return join(userStateDir(), 'identity');
}
