import { createHmac } from 'node:crypto';
import { mkdirSync, readlinkSync, realpathSync, statfsSync, symlinkSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { nanoid } from 'nanoid';
import type { Owner } from '../../machines/log-definition.ts';
import { errorCode, ifPresent } from '../errors.ts';
import { userStateDir } from '../package.ts';
import type { OwnerMismatch } from '../ports/world.ts';

/** Linux's `statfs` numbers of NFS, SMB, CIFS, SMB2, Lustre, GPFS, BeeGFS, Ceph, AFS and PanFS. */
const NETWORK_FILE_SYSTEMS = new Set([
  0x6969, 0x517b, 0xff534d42, 0xfe534d42, 0x0bd00bd0, 0x47504653, 0x19830326, 0x00c36400, 0x5346414f, 0xaad7aaea,
]);

/** The mark of this user and machine on a new log in `dir`. */
export function claimOwnership(dir: string): Owner {
  mkdirSync(userStateDir(), { recursive: true, mode: 0o700 });
  try {
    // A symlink is created whole or not at all, and only the first of two racing processes gets to.
    symlinkSync(nanoid(), identityPath());
  } catch (error) {
    if (errorCode(error) !== 'EEXIST') throw error;
  }
  return { stamp: stamp(readlinkSync(identityPath()), dir), machine: machineName() };
}

/** A log is a list of things to do. This says why the one in `dir` is not this process's to do, if it is not. */
export function ownerMismatch(owner: Owner, dir: string): OwnerMismatch | undefined {
  const identity = ifPresent(() => readlinkSync(identityPath()));
  if (identity === undefined || stamp(identity, dir) !== owner.stamp) {
    return { kind: 'copied', reason: 'it was copied or moved here, or belongs to another user' };
  }
  // A laptop or a container changes its name and keeps its disk, so the name counts only on a shared one.
  if (owner.machine !== machineName() && (process.env.LMAS_MACHINE || NETWORK_FILE_SYSTEMS.has(statfsSync(dir).type))) {
    return { kind: 'remote', reason: `it belongs to the machine ${owner.machine}` };
  }
  return undefined;
}

/** Bound to the folder, so that a published log does not help to forge another, and a copied project stays readOnly. */
function stamp(identity: string, dir: string): string {
  return createHmac('sha256', identity).update(realpathSync(dir)).digest('base64url').slice(0, 22);
}

function identityPath(): string {
  return join(userStateDir(), 'identity');
}

export function machineName(): string {
  return process.env.LMAS_MACHINE || hostname();
}
