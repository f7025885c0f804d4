import { appendFileSync, existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import pg from 'pg';
import { eventually } from '../lab/process.ts';
import { inDebian, PASSWORD, type Replicated, runInDebian, Server, USER } from './server.ts';

export class PostgresServer extends Server implements Replicated {
  readonly #data = `${this.folder}/data`;
  #hasUser = false;

  async query(text: string) {
    const client = new pg.Client({ host: this.folder, user: 'postgres', database: 'postgres' }).on(
      'error',
      () => undefined,
    );
    await client.connect();
    return (await client.query(text).finally(() => client.end())).rows;
  }

  promote() {
    return this.query('SELECT pg_promote()');
  }

  /** Shuts down in good order, and comes back as a fresh copy of the primary. */
  async follow(primary: this) {
    await this.process!.stop('SIGINT');
    rmSync(this.#data, { recursive: true });
    await this.initialise(primary);
    await this.start();
  }

  protected async initialise(primary?: this) {
    this.#hasUser = primary !== undefined;
    if (primary)
      return runInDebian(
        'pg_basebackup',
        `--pgdata=${this.#data}`,
        `--host=${primary.folder}`,
        '--username=postgres',
        '--checkpoint=fast',
        '--no-sync',
        '--write-recovery-conf',
      );
    await runInDebian('initdb', `--pgdata=${this.#data}`, '--username=postgres', '--auth=trust', '--no-sync');
    appendFileSync(`${this.#data}/pg_hba.conf`, `host postgres ${USER} all scram-sha-256\n`);
  }

  protected async command(): Promise<[string, string[]]> {
    const { tls } = this;
    const settings = [
      ...[
        `listen_addresses=${this.ip}`,
        `unix_socket_directories=${this.folder}`,
        'fsync=off',
        'shared_buffers=16MB',
        'max_connections=250',
        // A standby that has lost its primary may sleep for this long before it acts on a promotion. The default is 5 s.
        'wal_retrieve_retry_interval=50ms',
        // Two replicas take their base backups at once, and the checkpoint of one would remove the WAL that the other needs.
        'wal_keep_size=128MB',
      ],
      ...(tls ? ['ssl=on', `ssl_cert_file=${tls.certificate}`, `ssl_key_file=${tls.key}`] : []),
    ];
    return ['chroot', inDebian('postgres', '-D', this.#data, ...settings.map((one) => `--${one}`))];
  }

  protected async ping() {
    await this.query(
      this.#hasUser ? 'SELECT 1' : `CREATE ROLE ${USER} LOGIN PASSWORD ${pg.escapeLiteral(PASSWORD)}`,
    );
    this.#hasUser = true;
  }
}

/** The configuration of one Patroni member, with the shortest timings that Patroni accepts. */
export function patroniConfig(ip: string, etcd: string, folder: string) {
  const authentication = { superuser: { username: 'postgres' }, replication: { username: 'postgres' } };
  return JSON.stringify({
    scope: 'main',
    name: `member-${ip.split('.').at(-1)}`,
    etcd3: { hosts: etcd },
    restapi: { listen: `${ip}:8008`, connect_address: `${ip}:8008` },
    bootstrap: {
      dcs: { ttl: 20, loop_wait: 2, retry_timeout: 8, postgresql: { use_pg_rewind: true } },
      initdb: ['no-sync', 'data-checksums'],
    },
    postgresql: {
      ...{
        listen: `${ip}:5432`,
        connect_address: `${ip}:5432`,
        data_dir: `${folder}/data`,
        pgpass: `${folder}/pgpass`,
      },
      ...{ bin_dir: '/usr/lib/postgresql/17/bin', authentication, basebackup: { checkpoint: 'fast' } },
      pg_hba: ['local all all trust', 'host all all all trust', 'host replication all all trust'],
      parameters: { unix_socket_directories: folder, shared_buffers: '16MB', fsync: 'off' },
    },
  });
}

export class PatroniMember extends Server {
  readonly #etcd: string;

  constructor(ip: string, etcd: string) {
    super(ip);
    this.#etcd = etcd;
  }

  /** Patroni refuses until it knows the candidate to be in good health. */
  async switchOverTo({ ip }: this) {
    const [leader, candidate] = [this.ip, ip].map((one) => `member-${one.split('.').at(-1)}`);
    const request = { method: 'POST', body: JSON.stringify({ leader, candidate }) };
    await eventually(
      async () => (await fetch(`http://${this.ip}:8008/switchover`, request)).ok,
      60_000,
      1000,
    );
  }

  /** Patroni starts PostgreSQL as an orphan, so only its file tells its id. */
  override kill() {
    const file = `${this.folder}/data/postmaster.pid`;
    const isRunning = this.process?.hasExited === false;
    this.signal('SIGKILL');
    if (isRunning && existsSync(file)) this.signal('SIGKILL', parseInt(readFileSync(file, 'utf8')));
    return super.kill();
  }

  protected async initialise() {
    writeFileSync(`${this.folder}/patroni.yml`, patroniConfig(this.ip, this.#etcd, this.folder));
  }

  protected async command(): Promise<[string, string[]]> {
    return ['chroot', inDebian('patroni', `${this.folder}/patroni.yml`)];
  }

  protected async ping() {
    const answers = await Promise.all(
      ['primary', 'replica'].map((path) => fetch(`http://${this.ip}:8008/${path}`)),
    );
    return answers.some(({ ok }) => ok);
  }
}
