import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { tempFolder } from './cli.ts';

/** Another plugin for both OpenCodes, from the source of its `server` and `setup` functions. Returns its folder. */
export function otherPlugin(id: string, server: string, setup: string) {
  const dir = tempFolder('plugin-');
  const exports = { '.': './index.js', './server': './index.js' };
  writeFileSync(join(dir, 'package.json'), JSON.stringify({ name: id, type: 'module', exports }));
  writeFileSync(
    join(dir, 'index.js'),
    `export default { id: '${id}', server: ${server}, setup: (ctx) => ctx.session && (${setup})(ctx) };`,
  );
  return dir;
}
