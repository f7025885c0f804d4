// What the tests of this folder share: certificates, and a namespace whose pods stand for real servers.
import { mkdtempSync, readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { SERVER_RANGE } from '../../hack/databases/sealed.ts';
import { PASSWORD } from '../../hack/databases/server.ts';
import { isSealed } from '../../hack/e2e/offline/seal.ts';
import { listedIn } from '../../hack/lab/audit.ts';
import { Guard } from '../../hack/lab/guards.ts';
import { eventually } from '../../hack/lab/process.ts';
import { makeCertificate } from '../support/certificates.ts';

if (!isSealed()) throw new Error('Run this suite with `npm run test:databases`, which makes its network.');

const folder = mkdtempSync('/run/certificates-');
const [ours, other] = [await makeCertificate(folder, 'ours'), await makeCertificate(folder, 'other')];
export const [CA, OTHER_CA] = [ours, other].map(({ certificate }) => readFileSync(certificate, 'utf8'));
export const certificateFor = (name, names) => makeCertificate(folder, name, { names, issuer: ours });

/** Service `web` takes the writes, and `reads` its standbys. Two replicas of the controller run, and no step may ever list two writers. */
export async function stage(lab, context, ours, reads = {}) {
  const box = await lab.sandbox(context);
  const twoWriters = (service, _, after) => (service === 'web' && after.length > 1 ? `${after}` : undefined);
  const guard = await Guard.start(box.kube, box.namespace, twoWriters, undefined, listedIn);
  const secret = await box.create('Secret', 'db', { stringData: { password: PASSWORD, 'ca.crt': CA } });
  const spec = { ports: [{ port: 8080 }] };
  await box.service('web', { ours, spec });
  await box.service('reads', {
    ours: { ...ours, active: null, 'probe-options': null, 'standbys-of': 'web', ...reads },
    spec,
  });

  const args = [
    `--allow-secret=${box.namespace}/db`,
    `--allow-addresses=${box.namespace}=${SERVER_RANGE}`,
    '--log-level=debug',
  ];
  const replicas = [box.launch(args), box.launch(args)];
  const leader = () => eventually(() => replicas.find(({ isLeading }) => isLeading) ?? false, 60_000);
  return {
    box,
    leader,
    setPassword: (password) => box.kube.patch(secret, { stringData: { password } }),
    explain: async (name = 'web') => (await box.cli(['explain', name])).stdout,
    /** Runs `meanwhile` while nobody leads. */
    async changeLeader(meanwhile) {
      const [old, standby] = [
        await leader(),
        await eventually(() => replicas.find((one) => !one.hasExited && !one.isLeading) ?? false),
      ];
      standby.child.kill('SIGSTOP');
      await old.stop('SIGTERM');
      await meanwhile?.();
      standby.child.kill('SIGCONT');
      await standby.idle();
      replicas.push(box.launch(args));
    },
    async finish() {
      guard.stop();
      const metrics = await (await (await leader()).fetch('/metrics')).text();
      const said = JSON.stringify([
        metrics,
        await box.events(),
        await box.slices(),
        await box.endpoints(),
        replicas.map(({ stderr }) => stderr),
      ]);
      expect([guard.violations, guard.seen.size > 0, said.includes('pa55')]).toEqual([[], true, false]);
      // Everything on standard error is a line of our own log.
      for (const { stderr } of replicas)
        expect(stderr.split('\n').filter((line) => line && !line.startsWith('{'))).toEqual([]);
    },
  };
}
