// Preloaded into a controller under test. It refuses to probe loopback, and nothing else may be dialled here. So
// a connection to A.B.C.D goes to 127.B.C.D, and one to anything else is not made.
import { isIPv4, Socket } from 'node:net';

const { connect } = Socket.prototype;

Socket.prototype.connect = function (...args) {
  // net.connect() passes its arguments on as one array.
  const [options] = Array.isArray(args[0]) ? args[0] : args;
  if (!isIPv4(options.host)) return this.destroy(new Error(`${options.host} is no IPv4 address`));
  options.host = options.host.replace(/^\d+/, '127');
  return connect.apply(this, args);
};
