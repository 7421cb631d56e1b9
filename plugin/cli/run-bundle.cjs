const { existsSync, mkdirSync, readFileSync, renameSync, statSync, writeFileSync } = require('node:fs');
const { dirname, join } = require('node:path');
const { Script } = require('node:vm');

/** The commands that scripts and agents run again and again. */
const CACHED = 'start status list await cancel log loop watch review-plan review-work'.split(' ');

/** These have a small bundle of their own. */
const QUICK = ['start', 'status', 'list'];

/** Compiling is a third of a short command's time, and Node 20 has no `module.enableCompileCache` to save it. */
module.exports = function runBundle(whole) {
  const command = process.argv.slice(2, process.argv[2] === 'review' ? 4 : 3).join('-');
  if (process.versions.bun || !CACHED.includes(command)) return void require(whole);

  const quick = join(dirname(whole), 'quick.cjs');
  const bundle = QUICK.includes(command) && existsSync(quick) ? quick : whole;
  const source = readFileSync(bundle, 'utf8');
  // V8 tells sources apart only by their length, so the cache is named after the hash in the bundle's first line.
  const cache = join(dirname(bundle), 'compiled', `${/\w+/.exec(source)}-${process.versions.v8}-${command}`);
  const cachedData = existsSync(cache) ? readFileSync(cache) : undefined;
  const script = new Script(`(function (require, __filename) {${source}\n})`, { filename: bundle, cachedData });
  if (!cachedData || script.cachedDataRejected) process.once('exit', (code) => code === 0 && save(cache, script));
  script.runInThisContext()(requireOnDemand, bundle);
};

/** Commander and most of lmas import these, and most commands never call them. */
const SLOW_TO_LOAD = ['node:child_process', 'node:timers/promises'];

function requireOnDemand(name) {
  return SLOW_TO_LOAD.includes(name) ? new Proxy({}, { get: (_, key) => require(name)[key] }) : require(name);
}

function save(cache, script) {
  try {
    // Root could write to another user's package, but would leave files that its owner cannot remove.
    if (statSync(dirname(dirname(cache))).uid !== process.getuid()) return;
    mkdirSync(dirname(cache), { recursive: true });
    writeFileSync(`${cache}.${process.pid}`, script.createCachedData(), { mode: 0o644 });
    renameSync(`${cache}.${process.pid}`, cache);
  } catch {
    // Installed in a folder that this user cannot write to, lmas is only slower.
  }
}
