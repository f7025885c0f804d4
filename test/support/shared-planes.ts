// Starts the two control planes that most integration tests share. Each test has a namespace of its own there.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { STOCK_CONTROLLERS } from '../../hack/lab/plane-access.ts';
import { program } from '../../hack/programs.ts';
import { makeCertificate } from './certificates.ts';
import { startPlane } from './start-plane.ts';

const PROGRAMS = [
  'etcd',
  'kube-apiserver',
  'kube-controller-manager',
  'kubectl',
  'helm',
  'helm3',
  'actionlint',
];
const OTHER_CONTROLLERS = [
  'endpointslice-mirroring-controller',
  'deployment-controller',
  'replicaset-controller',
];

export async function setup(project) {
  // The programs are installed here, because the test files would race to do it.
  for (const name of PROGRAMS) await program(name);
  const folder = mkdtempSync(join(tmpdir(), 'endpointer-'));
  const client = await makeCertificate(folder, 'client', { subject: '/O=system:masters/CN=tester' });
  const [plain, withStock] = await Promise.all([
    startPlane([
      `--client-ca-file=${client.certificate}`,
      '--enable-admission-plugins=OwnerReferencesPermissionEnforcement',
    ]),
    startPlane(),
  ]);
  const stock = await withStock.startStock({ controllers: [...STOCK_CONTROLLERS, ...OTHER_CONTROLLERS] });
  project.provide('planes', { plain: plain.address, 'with-stock': withStock.address });
  project.provide('clientCertificate', client);
  return async () => {
    await Promise.all([stock.stop(), plain.stop(), withStock.stop()]);
    rmSync(folder, { recursive: true });
  };
}
