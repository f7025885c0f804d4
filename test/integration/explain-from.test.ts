// `explain --from`, the known callers and the cluster's basics, as they are read from a real API server.
import { expect, test } from 'vitest';
import { pod } from '../../hack/lab/objects.ts';
import { useLab } from '../support/lab.ts';
import { asList, ingress, ingressClass, kindsOf, policy, workload } from '../support/manifests.ts';

const lab = useLab('with-stock');

/** Service `web` admits only namespaces of its own team. A client and an ingress controller run in another namespace. */
async function scene(context) {
  const [box, other] = [await lab.sandbox(context), await lab.sandbox(context)];
  const team = { team: box.namespace };
  await box.service();
  await box.pod('web-0');
  await box.publishes(['web-0']);
  await box.kube.create(
    policy(box.namespace, 'team', [{ from: [{ namespaceSelector: { matchLabels: team } }] }]),
  );
  const joinTeam = () =>
    box.kube.patch(
      { kind: 'Namespace', metadata: { name: other.namespace } },
      { metadata: { labels: team } },
    );
  const explain = async (args, options) =>
    (await box.cli(['explain', 'web', '-o', 'json', ...args], options)).json;
  return { box, other, joinTeam, explain };
}

const resultsOf = ({ services: [{ steps }] }) =>
  steps.filter(({ step }) => step.endsWith('gress')).map(({ result }) => result);

test.concurrent(
  "a pod, a workload and an IP are judged by their namespace's labels and policies",
  async (context) => {
    const { box, other, joinTeam, explain } = await scene(context);
    const ip = `10.77.${parseInt(box.namespace.slice(-2), 16)}.9`;
    await box.kube.create(pod(other.namespace, 'client', { ips: [ip], labels: { app: 'client' } }));
    await box.kube.create(workload('idle', { app: 'idle' }, { namespace: other.namespace, replicas: 0 }));
    const clients = [`${other.namespace}/pod/client`, `${other.namespace}/deploy/idle`];
    for (const client of [...clients, ip])
      expect(kindsOf((await explain([`--from=${client}`])).findings), client).toEqual([
        'error client-blocked',
      ]);

    await joinTeam();
    for (const client of clients)
      expect(resultsOf(await explain([`--from=${client}`]))).toEqual(['ok', 'ok']);

    const limited = { kubeconfig: await box.account('get,list pods,services') };
    expect(resultsOf(await explain([`--from=${clients[0]}`], limited))).toEqual(['unknown', 'unknown']);
  },
);

test.concurrent("an ingress controller's pods are found in another namespace", async (context) => {
  const { box, other, joinTeam, explain } = await scene(context);
  await box.kube.create(ingressClass(box.namespace, 'haproxy-ingress.github.io/controller'));
  await box.kube.create(ingress(box.namespace, 'shop', 'web', 80, { ingressClassName: box.namespace }));
  const blocked = async () => (await explain([])).findings.filter(({ code }) => code === 'client-blocked');
  expect(await blocked()).toEqual([]);
  await other.pod('edge', { labels: { 'app.kubernetes.io/name': 'haproxy-ingress' } });
  expect(await blocked()).toMatchObject([
    { severity: 'warning', message: expect.stringContaining(`${other.namespace}/edge`) },
  ]);
  await joinTeam();
  expect(await blocked()).toEqual([]);
});

test.concurrent('--live judges the client by the policies after the apply', async (context) => {
  const box = await lab.sandbox(context);
  await box.service();
  await box.pod('web-0');
  await box.publishes(['web-0']);
  const input = asList([
    workload('new', { app: 'new' }, { namespace: box.namespace }),
    policy(box.namespace, 'out', undefined, { policyTypes: ['Egress'] }),
  ]);
  const { json } = await box.cli(['explain', 'web', '--from=deploy/new', '--live', '-f', '-', '-o', 'json'], {
    input,
  });
  expect(resultsOf(json)).toEqual(['failed', 'ok']);
});
