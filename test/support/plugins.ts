import { writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { packagePath } from '../../runtime/package.ts';
import { readText } from '../../runtime/system/files.ts';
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

/** Settings with a plugin ahead of ours that notes each prompt on OpenCode 1, where a parked one leaves no other trace. */
export function withWitness(...later: string[]) {
  const note = `async (_, { parts }) => (await import('node:fs')).appendFileSync(directory + '/prompts', parts[0].text + '\\n')`;
  const witness = otherPlugin('witness', `async ({ directory }) => ({ 'chat.message': ${note} })`, 'async () => {}');
  return { lmas: false, plugins: [witness, resolve(packagePath('.')), ...later] };
}

export function witnessed(project) {
  return readText(join(project.dir, 'prompts')) ?? '';
}
