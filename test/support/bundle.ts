import { execFileSync } from 'node:child_process';

/** The CLI and the hosts run the bundle, so it must be that of the source under test. */
export default function bundle() {
  execFileSync(process.execPath, ['plugin/entry/bundle.js'], { stdio: 'inherit' });
}
