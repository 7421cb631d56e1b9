import * as webhook from '../runs/webhook.ts';
import { realWorld as world } from './world.ts';

// Deprecated: use runtime/runs/webhook.ts.
export const checkWebhook = webhook.checkWebhook;
export const saveWebhook = (dir: string, url: string): void => webhook.saveWebhook({ world, dir }, url);
export const savedWebhook = (dir: string): string | undefined => webhook.savedWebhook({ world, dir });
export const forgetWebhook = (dir: string): void => webhook.forgetWebhook({ world, dir });
export const postWebhook = (dir: string, url: string, body: string): Promise<void> =>
  webhook.postWebhook({ world, dir }, url, body);
