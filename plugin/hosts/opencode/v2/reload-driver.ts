import { awaitClaim } from '../../../../runtime/loops/start.ts';
import type { LoopLog } from '../../../../runtime/loops/store.ts';
import { isAlive } from '../../../../runtime/system/process/liveness.ts';
import { hostName } from '../shared/parent.ts';
import { requirePlugin, serverApi } from '../shared/server-api.ts';
import { listCommands } from './over-http.ts';
import { runningService } from './service.ts';

/** Has a running service load the project again, if it unloaded it while the loop was paused or waiting. */
export async function reloadDriver(log: LoopLog): Promise<void> {
  const { opening, driver } = log.state;
  if (opening.host !== hostName(2) || isAlive(driver) || log.isFinished) return;
  const service = runningService();
  if (!service) return;
  await requirePlugin(() => listCommands(serverApi(service, opening.directory)));
  await awaitClaim(log);
}
