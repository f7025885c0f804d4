// A dump must give what the cluster gives. Each `explain` that a test runs on a cluster is run on its dump too.
import { expect } from 'vitest';
import { eventually } from '../../hack/lab/process.ts';
import { cli } from './cli.ts';

const KINDS =
  `Namespace Node Service Pod Endpoints EndpointSlice Deployment ReplicaSet DaemonSet Job Lease Event Ingress IngressClass
  NetworkPolicy Gateway HTTPRoute ReferenceGrant ServiceMonitor APIService CustomResourceDefinition
  ValidatingWebhookConfiguration MutatingWebhookConfiguration`.split(/\s+/);

/** A dump cannot show whether a kind is empty or was not exported, so it gets one unrelated object of these kinds. */
const BYSTANDERS = [
  ['v1', 'Pod'],
  ['v1', 'Endpoints'],
  ['discovery.k8s.io/v1', 'EndpointSlice'],
  ['networking.k8s.io/v1', 'IngressClass'],
  ['gateway.networking.k8s.io/v1', 'Gateway'],
  ['gateway.networking.k8s.io/v1', 'ReferenceGrant'],
].map(([apiVersion, kind]) => ({
  apiVersion,
  kind,
  metadata: { namespace: 'bystander', name: 'bystander', uid: kind },
  status: { phase: 'Pending' },
}));

/** As `kubectl get -o json` prints it, without managedFields. Other tests' namespaces are left out unless `text` names them. */
async function dumpOf(kube, text) {
  const notInstalled = (error) => (error.code === 404 ? [] : Promise.reject(error));
  const lists = await Promise.all(KINDS.map((kind) => kube.list(kind).catch(notInstalled)));
  const items = lists
    .flat()
    .filter(({ metadata: { namespace = '' } }) => !namespace.startsWith('test-') || text.includes(namespace))
    .map((object) => ({ ...object, metadata: { ...object.metadata, managedFields: undefined } }));
  return JSON.stringify({ kind: 'List', items: [...items, ...BYSTANDERS] });
}

/** A dump holds several namespaces, so only what the live command has looked at is compared. */
function gistOf({ services, findings }, live, namespace) {
  const kindsOf = (some) =>
    some.map(({ severity, code, subject }) => `${severity} ${code} ${subject.name}`).sort();
  return {
    own: kindsOf(findings.filter(({ subject }) => subject.namespace === namespace)),
    services: services
      .filter((one) =>
        live.services.some(({ namespace, name }) => namespace === one.namespace && name === one.name),
      )
      .map(({ name, findings, pods }) => [
        name,
        kindsOf(findings),
        pods.map(({ name, state }) => `${name} ${state}`),
      ]),
  };
}

/** Both are asked again after a difference, because the test's controller may have been at work in between. */
export async function expectSameFromDump({ plane, namespace }, args, first) {
  const command = [...args.filter((word) => word !== '-o' && word !== 'json'), '--output=json'];
  let known = args.includes('json') && first.json.missing.length === 0 ? first : undefined;
  await eventually(async () => {
    const live = known ?? (await cli([...command, `--kubeconfig=${plane.kubeconfig}`, '-n', namespace]));
    known = undefined;
    const dumped = await cli([...command, '-f', '-'], {
      input: await dumpOf(plane.kube, [namespace, ...args, live.stdout].join()),
    });
    expect(gistOf(dumped.json, live.json, namespace), `the dump's answer to ${args.join(' ')}`).toEqual(
      gistOf(live.json, live.json, namespace),
    );
  }, 15_000);
}
