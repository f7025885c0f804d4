// Each protocol, with its client library, is loaded when the first Service needs it.
import type { HealthProtocol, RoleProtocol } from '../../model/polling.ts';
import type { Protocol } from './protocol.ts';

export const HEALTH_PROTOCOLS: Record<HealthProtocol, () => Promise<Protocol>> = {
  tcp: async () => (await import('./tcp.ts')).tcp,
  http: async () => (await import('./http.ts')).httpHealth({ tls: false }),
  https: async () => (await import('./http.ts')).httpHealth({ tls: true }),
  grpc: async () => (await import('./grpc.ts')).grpc,
};

export const ROLE_PROTOCOLS: Record<RoleProtocol, () => Promise<Protocol>> = {
  redis: async () => (await import('./redis.ts')).redis,
  sentinel: async () => (await import('./redis.ts')).sentinel,
  postgres: async () => (await import('./postgres.ts')).postgres,
  mysql: async () => (await import('./mysql.ts')).mysql,
  http: async () => (await import('./http.ts')).httpRole({ tls: false }),
  https: async () => (await import('./http.ts')).httpRole({ tls: true }),
};
