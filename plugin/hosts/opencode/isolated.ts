import { mkdirSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { LmasError } from '../../../runtime/errors.ts';
import { userStateDir } from '../../../runtime/package.ts';
import type { Project } from '../../../runtime/ports/project.ts';
import type { Engine } from '../shared/host.ts';
import { connect, pluginConfig } from './connect.ts';
import { requireSession } from './shared/client.ts';
import { findOpenCodeOnce } from './shared/find.ts';
import { interruptInService } from './v2/service.ts';

/** Reading a file would start its language server, which may be a program in the repository. */
const CONFIG = { share: 'disabled', snapshot: false, lsp: false };

/**
 * The `opencode` on PATH, for reviews and for building graphs. It is a private server with the user's providers, logins
 * and plugins, and none of the project's configuration or plugins.
 */
export async function openCodeAgent(project: Project): Promise<Engine> {
  const program = await findOpenCodeOnce();
  // OpenCode 1 imports a project's plugins whatever it is told, so readers work from an empty folder.
  const readersFolder = program.major === 1 ? emptyFolder() : undefined;
  const { client, engine } = connect(project, program, {
    directory: readersFolder ?? project.root,
    config: { ...CONFIG, ...pluginConfig(program) },
    isolation: { readersFolder },
  });

  return {
    ...engine,
    async send(turn, text): Promise<void> {
      // A session of lmas 0.1.0 has no role, and so no limits. One from before a move has rules for the old folder.
      if ((await requireSession(client, turn.session.id)).role?.project === project.root)
        return engine.send(turn, text);
      throw new LmasError(
        `The session ${turn.session.id} is from an older lmas, or from before the project was moved.`,
        'The work needs a new session.',
      );
    },
    async abort(session): Promise<void> {
      // OpenCode 2's service has the sessions of loops, and takes over any turn that is open when it starts.
      if (program.major === 2) await interruptInService(session.id);
      await engine.abort(session);
    },
  };
}

function emptyFolder(): string {
  const folder = join(userStateDir(), 'empty');
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  return realpathSync(folder);
}
