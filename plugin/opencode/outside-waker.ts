import type { Waker } from '../../runtime/host.ts';

export const outsideWaker: Waker = {
  send: async () => ({ is: 'undelivered', reason: 'OpenCode does not have the project open' }),
};
