import { createRequire } from 'node:module';
import type { Command } from 'commander';
import * as z from 'zod';
import { packagePath } from '../../runtime/package.ts';
import type * as Web from '../web/main.ts';
import { parsedBy } from './output.ts';

const PORT_RANGE = 'Give a port from 0 to 65535.';
const Port = z.string().regex(/^\d+$/, PORT_RANGE).transform(Number).pipe(z.number().max(65_535, PORT_RANGE));

export function register(program: Command): void {
  program
    .command('ui')
    .summary("show all your projects' work in a browser")
    .description("Show all your projects' work in a browser, until Ctrl-C. Only this machine can connect.")
    .option('--port <number>', 'listen on that port (default: a free one)', parsedBy(Port))
    .option('--no-open', 'only print the address')
    .option('--json', 'print the address as JSON')
    .addHelpText('after', '\nExample:\n  lmas ui --port 7007 --no-open')
    .action((options: Web.UiOptions) => {
      // The server is a bundle of its own, so that no other command pays for loading it.
      const web: typeof Web = createRequire(import.meta.url)(packagePath('dist/web.cjs'));
      return web.serveUi(options);
    });
}
