import { createConnection, escape } from 'mysql2/promise';
import { succeed } from '../lab/process.ts';
import { program } from '../programs.ts';
import { inDebian, PASSWORD, type Replicated, runInDebian, Server, USER } from './server.ts';

/** The role is `read_only` alone, which is all that endpointer looks at. No data is replicated. */
export class MariaDbServer extends Server implements Replicated {
  #isReadOnly = false;

  async query(sql: string) {
    const connection = await createConnection({ socketPath: `${this.folder}/socket`, user: 'root' });
    return connection.query(sql).finally(() => connection.end());
  }

  promote() {
    this.#isReadOnly = false;
    return this.query('SET GLOBAL read_only = OFF');
  }

  follow() {
    this.#isReadOnly = true;
    return this.query('SET GLOBAL read_only = ON');
  }

  protected get options() {
    const { folder, tls } = this;
    return [
      ...[
        '--no-defaults',
        `--datadir=${folder}/data`,
        `--tmpdir=${folder}`,
        `--socket=${folder}/socket`,
        `--bind-address=${this.ip}`,
      ],
      ...[
        '--skip-name-resolve',
        '--innodb-buffer-pool-size=16M',
        '--max-connections=250',
        '--performance-schema=OFF',
      ],
      ...(tls ? [`--ssl-cert=${tls.certificate}`, `--ssl-key=${tls.key}`] : []),
      ...(this.#isReadOnly ? ['--read-only'] : []),
    ];
  }

  protected async initialise(primary?: this) {
    await this.install();
    this.#isReadOnly = primary !== undefined;
  }

  protected install() {
    return runInDebian(
      'mariadb-install-db',
      ...this.options.slice(0, 3),
      '--auth-root-authentication-method=normal',
      '--skip-test-db',
      '--innodb-log-file-size=8M',
    );
  }

  protected async command(): Promise<[string, string[]]> {
    return ['chroot', inDebian('mariadbd', ...this.options, '--innodb-log-file-size=8M')];
  }

  protected ping() {
    return this.query(`CREATE USER IF NOT EXISTS ${USER} IDENTIFIED BY ${escape(PASSWORD)}`);
  }
}

export class MySqlServer extends MariaDbServer {
  protected override async install() {
    const [file, args] = await this.command();
    return succeed(file, [...args, '--initialize-insecure']);
  }

  protected override async command(): Promise<[string, string[]]> {
    return [
      await program('mysqld'),
      [...this.options, '--user=root', '--mysqlx=OFF', '--skip-log-bin', '--innodb-redo-log-capacity=8M'],
    ];
  }
}
