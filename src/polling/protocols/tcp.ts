import { once } from 'node:events';
import type { Protocol } from './protocol.ts';

export const tcp: Protocol = {
  tls: false,
  open: (target, link) => async () => {
    await once(link.connect(target), 'connect');
    return { outcome: 'passes' };
  },
};
