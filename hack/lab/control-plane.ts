import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { program } from '../programs.ts';
import { Client } from './client.ts';
import { EtcdProxy } from './etcd-proxy.ts';
import { PlaneAccess } from './plane-access.ts';
import { eventually, freePort, Process } from './process.ts';

/** A real etcd and kube-apiserver on loopback. Without a kubelet, pods get their status by hand. */
export class ControlPlane extends PlaneAccess {
  etcdUrl!: string;
  apiServer!: Process;
  #etcd!: Process;
  #etcdArgs: string[] = [];
  #apiServerArgs: string[] = [];
  readonly #remove = () => rmSync(this.folder, { recursive: true, force: true, maxRetries: 5 });

  /** `restore` is a copy of etcd's data, as `stop` can keep one. */
  static async start({ restore = '', apiServerArgs = [] as string[] } = {}) {
    const port = await freePort();
    const folder = mkdtempSync(join(tmpdir(), 'endpointer-'));
    const plane = new ControlPlane({ url: `https://127.0.0.1:${port}`, token: randomUUID(), folder });
    process.on('exit', plane.#remove);
    const file = (name: string) => join(plane.folder, name);
    if (restore) cpSync(restore, file('etcd'), { recursive: true });
    const [etcdUrl, peerUrl] = [
      `http://127.0.0.1:${await freePort()}`,
      `http://127.0.0.1:${await freePort()}`,
    ];
    plane.etcdUrl = etcdUrl;
    plane.#etcdArgs = [
      ...[
        `--data-dir=${file('etcd')}`,
        `--listen-client-urls=${etcdUrl}`,
        `--advertise-client-urls=${etcdUrl}`,
      ],
      ...[`--listen-peer-urls=${peerUrl}`, '--unsafe-no-fsync'],
    ];
    plane.#etcd = new Process(await program('etcd'), plane.#etcdArgs);
    const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
    writeFileSync(file('sa.key'), privateKey.export({ type: 'sec1', format: 'pem' }));
    writeFileSync(file('tokens.csv'), `${plane.token},admin,admin,system:masters\n`);
    plane.#apiServerArgs = [
      `--etcd-servers=${etcdUrl}`,
      '--bind-address=127.0.0.1',
      '--advertise-address=127.0.0.1',
      `--secure-port=${port}`,
      `--cert-dir=${file('certs')}`,
      `--token-auth-file=${file('tokens.csv')}`,
      `--service-account-key-file=${file('sa.key')}`,
      `--service-account-signing-key-file=${file('sa.key')}`,
      '--service-account-issuer=https://kubernetes.default.svc',
      '--authorization-mode=RBAC',
      '--service-cluster-ip-range=10.96.0.0/16,fd00:96::/112',
      '--endpoint-reconciler-type=none',
      '--disable-admission-plugins=ServiceAccount',
      ...apiServerArgs,
    ];
    await plane.startApiServer();
    return plane;
  }

  async startApiServer() {
    this.apiServer = new Process(await program('kube-apiserver'), this.#apiServerArgs);
    await eventually(async () => {
      if (this.apiServer.hasExited || this.#etcd.hasExited) return;
      this.connect();
      await this.kube.call('GET', '/readyz');
      await this.kube.call('GET', '/api/v1/namespaces/default/services/kubernetes');
    }, 120_000);
    const dead = [this.#etcd, this.apiServer].find(({ hasExited }) => hasExited);
    if (dead) throw new Error(`the control plane did not start:\n${dead.stderr.slice(-2000)}`);
  }

  /** Restarts everything, and in between keeps a copy of etcd's data, or goes back to that copy. */
  async restartEtcd(action: 'save' | 'restore') {
    const [data, copy] = [join(this.folder, 'etcd'), join(this.folder, 'etcd-copy')];
    await this.apiServer.stop();
    await this.#etcd.stop('SIGTERM');
    const [from, to] = action === 'save' ? [data, copy] : [copy, data];
    rmSync(to, { recursive: true, force: true });
    cpSync(from, to, { recursive: true });
    this.#etcd = new Process(await program('etcd'), this.#etcdArgs);
    await this.startApiServer();
  }

  /** Another API server on the same etcd. `holdPods` makes its watch cache of pods lag, until that is ended. */
  async addApiServer() {
    const etcd = await EtcdProxy.start(this.etcdUrl);
    const port = await freePort();
    const url = `https://127.0.0.1:${port}`;
    const args = this.#apiServerArgs.filter((arg) => !/^--(etcd-servers|secure-port)=/.test(arg));
    const server = new Process(await program('kube-apiserver'), [
      ...args,
      `--etcd-servers=${etcd.url}`,
      `--secure-port=${port}`,
    ]);
    const kube = new Client(url, this.token, readFileSync(this.certificate));
    await eventually(() => kube.call('GET', '/readyz'), 120_000);
    return {
      url,
      kube,
      holdPods: () => etcd.hold('/registry/pods/'),
      stop: async () => (kube.close(), await server.stop(), etcd.close()),
    };
  }

  async stop({ keepDataIn = '' } = {}) {
    this.kube.close();
    await this.apiServer.stop();
    await this.#etcd.stop(keepDataIn ? 'SIGTERM' : 'SIGKILL');
    if (keepDataIn) cpSync(join(this.folder, 'etcd'), keepDataIn, { recursive: true });
    process.off('exit', this.#remove);
    this.#remove();
  }
}
