const { spawnSync } = require('node:child_process');
const { accessSync, constants, existsSync, statSync } = require('node:fs');
const { homedir, userInfo } = require('node:os');
const { join } = require('node:path');

const root = join(__dirname, '../..');

/** Returns the CLI's bundle, made if need be. It goes in the package if that is ours, and else in our home folder. */
module.exports = function bundleOnFirstUse() {
  const place = isOurs() ? root : privatePlace();
  const bundle = join(place, 'dist/cli.cjs');
  if (existsSync(bundle)) return bundle;
  const { status } = spawnSync(process.execPath, [join(root, 'plugin/entry/bundle.js'), place], { stdio: 'inherit' });
  return status === 0 ? bundle : process.exit(2);
};

/** Root could write to another user's package, but would leave files that its owner cannot remove. */
function isOurs() {
  try {
    accessSync(root, constants.W_OK);
    return statSync(root).uid === process.getuid();
  } catch {
    return false;
  }
}

/** An upgrade replaces package.json, and so gets a new folder. */
function privatePlace() {
  const { ino, ctimeMs } = statSync(join(root, 'package.json'));
  // sudo may keep the user's HOME, where root must create nothing.
  const isOtherUsersHome = process.getuid() === 0 && statSync(homedir(), { throwIfNoEntry: false })?.uid;
  const state = isOtherUsersHome ? undefined : process.env.XDG_STATE_HOME;
  const home = isOtherUsersHome ? userInfo().homedir : homedir();
  return join(state || join(home, '.local/state'), 'lmas/bundles', `${ino}-${Math.floor(ctimeMs)}`);
}
