import { randomUUID } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { kubernetesMinor, program } from '../programs.ts';
import { Client, type Json } from './client.ts';
import { Process } from './process.ts';

export const STOCK_CONTROLLERS = ['endpoints-controller', 'endpointslice-controller'];
export const UNLIMITED = ['--kube-api-qps', '5000', '--kube-api-burst', '5000'];

export interface PlaneAddress {
  url: string;
  token: string;
  folder: string;
}

/** An administrator's access to a control plane on loopback, which another process may have started. */
export class PlaneAccess {
  readonly url: string;
  readonly token: string;
  readonly folder: string;
  readonly certificate: string;
  readonly key: string;
  readonly kubeconfig: string;
  kube!: Client;

  constructor({ url, token, folder }: PlaneAddress) {
    this.url = url;
    this.token = token;
    this.folder = folder;
    this.certificate = join(folder, 'certs', 'apiserver.crt');
    this.key = join(folder, 'certs', 'apiserver.key');
    this.kubeconfig = this.writeKubeconfig();
  }

  get address(): PlaneAddress {
    return { url: this.url, token: this.token, folder: this.folder };
  }

  /** The API server writes its certificate when it starts, so this cannot be done earlier. */
  connect() {
    this.kube?.close();
    this.kube = new Client(this.url, this.token, readFileSync(this.certificate));
    return this;
  }

  writeKubeconfig({
    cluster = {} as Json,
    user = { token: this.token } as Json,
    namespace = 'default',
  } = {}) {
    const path = join(this.folder, `kubeconfig-${randomUUID().slice(0, 8)}`);
    const config = {
      apiVersion: 'v1',
      kind: 'Config',
      clusters: [
        { name: 'lab', cluster: { server: this.url, 'certificate-authority': this.certificate, ...cluster } },
      ],
      users: [{ name: 'lab', user }],
      contexts: [{ name: 'lab', context: { cluster: 'lab', user: 'lab', namespace } }],
      'current-context': 'lab',
    };
    writeFileSync(path, JSON.stringify(config), { mode: 0o600 });
    return path;
  }

  /** The real kube-controller-manager. */
  async startStock({ controllers = STOCK_CONTROLLERS, args = UNLIMITED } = {}) {
    return new Process(await program('kube-controller-manager'), [
      ...[
        `--kubeconfig=${this.kubeconfig}`,
        '--secure-port=0',
        '--leader-elect=false',
        `--controllers=${controllers}`,
      ],
      // The tests turn this gate on in the API server, and stock must know the field too.
      ...(kubernetesMinor() === 30 ? ['--feature-gates=ServiceTrafficDistribution=true'] : []),
      ...args,
    ]);
  }
}
