import { range } from '../lab/process.ts';
import { MariaDbServer, MySqlServer } from './mysql.ts';
import { PostgresServer } from './postgres.ts';
import { RedisServer, ValkeyServer } from './redis.ts';
import type { Certificate, Replicated } from './server.ts';

interface Engine {
  name: string;
  protocol: string;
  port: number;
  Server: new (ip: string, tls?: Certificate) => Replicated;
}

export const ENGINES: Engine[] = [
  { name: 'Redis', protocol: 'redis', port: 6379, Server: RedisServer },
  { name: 'Valkey', protocol: 'redis', port: 6379, Server: ValkeyServer },
  { name: 'PostgreSQL', protocol: 'postgres', port: 5432, Server: PostgresServer },
  { name: 'MariaDB', protocol: 'mysql', port: 3306, Server: MariaDbServer },
  { name: 'MySQL', protocol: 'mysql', port: 3306, Server: MySqlServer },
];

/** Starts a primary at 10.70.NETWORK.1, and replicas at the addresses after it. */
export async function startServers({ Server }: Engine, network: number, count: number, tls?: Certificate) {
  const primary = await new Server(`10.70.${network}.1`, tls).create();
  const replicas = range(count - 1).map((n) => new Server(`10.70.${network}.${n + 2}`, tls).create(primary));
  return [primary, ...(await Promise.all(replicas))];
}
