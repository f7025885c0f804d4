import { once } from 'node:events';
import { connect } from 'node:net';
import type { Probe } from './protocol.ts';

export const probe: Probe = async ({ ip: host, port }, signal) => {
  const socket = connect({ host, port, signal });
  await once(socket, 'connect');
  socket.destroy();
};
