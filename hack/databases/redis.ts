import { chmodSync, writeFileSync } from 'node:fs';
import { Redis } from 'ioredis';
import { inDebian, PASSWORD, type Replicated, Server, USER } from './server.ts';

const quoted = (text: string) => `"${text.replace(/["\\]/g, '\\$&')}"`;

/** Port 6379 has TLS if the server has a certificate. Replicas and Sentinels always use the plain port 6380. */
export class RedisServer extends Server implements Replicated {
  protected program = 'redis-server';

  async call(command: string, ...args: string[]) {
    const client = new Redis({ path: `${this.folder}/socket`, retryStrategy: null, protocol: 2 }).on(
      'error',
      () => undefined,
    );
    return client.call(command, args).finally(() => client.disconnect());
  }

  async promote() {
    await this.call('REPLICAOF', 'NO', 'ONE');
    await this.call('CONFIG', 'REWRITE');
  }

  async follow({ ip, port }: this) {
    await this.call('REPLICAOF', ip, String(port));
    await this.call('CONFIG', 'REWRITE');
  }

  /** The plain port. */
  get port() {
    return this.tls ? 6380 : 6379;
  }

  protected configure(...lines: string[]) {
    const common = [
      `bind ${this.ip}`,
      `bind-source-addr ${this.ip}`,
      `dir ${this.folder}`,
      `unixsocket ${this.folder}/socket`,
      'protected-mode no',
    ];
    writeFileSync(`${this.folder}/conf`, [...common, ...lines, ''].join('\n'));
    chmodSync(`${this.folder}/conf`, 0o666);
  }

  protected async initialise(primary?: this) {
    const { tls } = this;
    this.configure(
      ...[
        `port ${this.port}`,
        'save ""',
        'repl-diskless-sync-delay 0',
        `user ${USER} on ${quoted(`>${PASSWORD}`)} +role`,
      ],
      ...(tls
        ? [
            'tls-port 6379',
            'tls-auth-clients no',
            `tls-cert-file ${tls.certificate}`,
            `tls-key-file ${tls.key}`,
          ]
        : []),
      ...(primary ? [`replicaof ${primary.ip} ${primary.port}`] : []),
    );
  }

  protected async command(): Promise<[string, string[]]> {
    return ['chroot', inDebian(this.program, `${this.folder}/conf`)];
  }

  protected ping() {
    return this.call('PING');
  }
}

export class ValkeyServer extends RedisServer {
  protected override program = 'valkey-server';
}

/** It watches the master `main`, on port 26379. */
export class Sentinel extends RedisServer {
  readonly #master: string;

  constructor(ip: string, master: string) {
    super(ip);
    this.#master = master;
  }

  protected override async initialise() {
    this.configure(
      ...['port 26379', `user ${USER} on ${quoted(`>${PASSWORD}`)} +sentinel|get-master-addr-by-name`],
      ...[
        'sentinel resolve-hostnames yes',
        'sentinel announce-hostnames yes',
        `sentinel monitor main ${this.#master} 6379 2`,
      ],
      ...['sentinel down-after-milliseconds main 3000', 'sentinel failover-timeout main 5000'],
    );
  }

  protected override async command(): Promise<[string, string[]]> {
    const [file, args] = await super.command();
    return [file, [...args, '--sentinel']];
  }
}
