import { expect, test } from 'vitest';
import { hostNode, pod } from '../../hack/lab/objects.ts';
import { clusterDns, dumped, proxyDaemonSet } from '../support/findings/path.ts';
import { app, running, web } from '../support/findings/scene.ts';
import { inProcess, onFiles } from '../support/in-process.ts';
import { definition, endpoints, ignoring, kindsOf, policy, workload } from '../support/manifests.ts';

const client = (options, name = 'client') =>
  pod('ns', name, { ips: ['10.0.0.2'], labels: { app: 'client' }, node: 'node-b', ...options });
const SCENE = [
  web(),
  running('web-0'),
  hostNode('node-a', ['172.18.0.2']),
  hostNode('node-b', ['172.18.0.3']),
];
const denyIngress = policy('ns', 'deny', []);
const toWeb = { to: [{ podSelector: { matchLabels: { app: 'web' } } }] };
const egress = (...rules) =>
  policy('ns', 'out', undefined, { policyTypes: ['Egress'], egress: [toWeb, ...rules] });
const dnsTo = (peer, protocol = 'UDP', port = 53) =>
  egress({ to: peer && [peer], ports: [{ port, protocol }] });
const inNamespace = (name) => ({
  namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': name } },
});
const DNS_PODS = { podSelector: { matchLabels: { 'k8s-app': 'kube-dns' } } };
const proxyOn = (node, ready = true, key = 'k8s-app') =>
  dumped(pod('kube-system', `proxy-${node}`, { node, ready, labels: { [key]: 'kube-proxy' } }));

async function explain(objects, from = 'pod/client') {
  const { json, code, stderr } = await onFiles(objects, 'explain', 'web', `--from=${from}`, '-o', 'json');
  return { code, stderr, findings: json.findings, steps: json.services[0].steps };
}

test.each([
  ['dns', 'an egress policy that forgets DNS', [egress()], 'failed', /egress by NetworkPolicy ns\/out/],
  ['dns', 'DNS allowed on TCP only', [dnsTo(undefined, 'TCP')], 'failed', /egress/],
  ['dns', 'DNS allowed to its pods, but in the wrong namespace', [dnsTo(DNS_PODS)], 'failed', /egress/],
  [
    'dns',
    'DNS allowed to a public resolver only',
    [dnsTo({ ipBlock: { cidr: '198.51.100.1/32' } })],
    'failed',
    /egress/,
  ],
  [
    'dns',
    'DNS allowed to its usual pods',
    [dnsTo({ ...DNS_PODS, ...inNamespace('kube-system') })],
    'ok',
    /ns\/out allows it/,
  ],
  [
    'dns',
    "DNS allowed to OpenShift's pods",
    [dnsTo(inNamespace('openshift-dns'), 'UDP', 5353)],
    'unknown',
    /another place/,
  ],
  [
    'dns',
    'the same, where the real DNS pods are known',
    [dnsTo(inNamespace('openshift-dns'), 'UDP', 5353), ...clusterDns()],
    'failed',
    /egress/,
  ],
  [
    'dns',
    'DNS allowed to a cache on the Node',
    [dnsTo({ ipBlock: { cidr: '169.254.20.10/32' } }), ...clusterDns()],
    'unknown',
    /cache/,
  ],
  [
    'dns',
    'a policy on the DNS pods',
    [policy('kube-system', 'deny', []), ...clusterDns()],
    'failed',
    /ingress by NetworkPolicy kube-system\/deny/,
  ],
  ['dns', 'no ready DNS pod', clusterDns(false), 'failed', /no ready endpoint/],
  [
    'dns',
    "the Node's resolver",
    [client({ spec: { dnsPolicy: 'Default' } }), egress()],
    'unknown',
    /dnsPolicy/,
  ],
  ['kube-proxy', 'a ready kube-proxy', [proxyOn('node-b')], 'ok', /ready/],
  [
    'kube-proxy',
    'an unready static kube-proxy',
    [proxyOn('node-b', false, 'component')],
    'failed',
    /proxy-node-b is not ready/,
  ],
  ['kube-proxy', 'kube-proxy only on another Node', [proxyOn('node-a')], 'failed', /no pod there/],
  [
    'kube-proxy',
    'a DaemonSet that makes no pod',
    [proxyDaemonSet(2, 0), ...clusterDns()],
    'failed',
    /no pod there/,
  ],
  ['kube-proxy', 'no kube-proxy by design', clusterDns(), 'skipped', /another program/],
  [
    'kube-proxy',
    'a Fargate Node',
    [proxyOn('node-a'), hostNode('node-b', [], { labels: { 'eks.amazonaws.com/compute-type': 'fargate' } })],
    'skipped',
    /another program/,
  ],
  [
    'ingress',
    "a rule for the Service's port",
    [policy('ns', 'in', [{ ports: [{ port: 80 }] }])],
    'failed',
    /ns\/in/,
  ],
  [
    'ingress',
    'a client on the host network',
    [denyIngress, client({ spec: { hostNetwork: true } })],
    'unknown',
    /host network/,
  ],
  [
    'ingress',
    'a backend on the host network',
    [denyIngress, running('web-0', { spec: { hostNetwork: true } })],
    'unknown',
    /host network/,
  ],
  ['ingress', "the backend's own Node", [denyIngress], 'unknown', /its own Node/, '172.18.0.2'],
  ['ingress', 'another Node', [denyIngress], 'failed', /ns\/deny/, '172.18.0.3'],
  ['ingress', 'the backend itself', [denyIngress], 'unknown', /reach itself/, 'ns/po/web-0'],
  [
    'ingress',
    'a namespace whose labels are not in the input',
    [policy('ns', 'in', [{ from: [{ namespaceSelector: { matchLabels: { team: 'a' } } }] }])],
    'unknown',
    /labels of namespace ns/,
  ],
  [
    'ingress',
    'a block, for a pod that does not exist yet',
    [workload('new', { app: 'new' }), policy('ns', 'in', [{ from: [{ ipBlock: { cidr: '10.0.0.0/8' } }] }])],
    'unknown',
    /10.0.0.0\/8/,
    'deploy/new',
  ],
  [
    'ingress',
    'a workload that is scaled to zero',
    [workload('idle', { app: 'idle' }, { replicas: 0 }), denyIngress],
    'failed',
    /ns\/deny/,
    'deploy/idle',
  ],
  [
    'ingress',
    'one pod of a workload with other labels',
    [
      ...['old', 'new', 'old'].map((track, index) =>
        client(
          {
            labels: { track },
            metadata: { ownerReferences: [{ kind: 'Pool', name: 'p', controller: true }] },
          },
          `p-${index}`,
        ),
      ),
      policy('ns', 'in', [{ from: [{ podSelector: { matchLabels: { track: 'old' } } }] }]),
    ],
    'failed',
    /ns\/in/,
    'pool/p',
  ],
  [
    'egress',
    'an address outside the cluster',
    [
      web({ spec: { selector: undefined } }),
      endpoints('ns', 'web', { ip: '192.168.5.1' }, { name: 'http', port: 8080 }),
      dnsTo(),
    ],
    'failed',
    /ns\/out/,
  ],
  [
    'plugin-policies',
    "a network plugin's own kind",
    [definition('crd.projectcalico.org', 'GlobalNetworkPolicie', 'v1')],
    'unknown',
    /not read/,
  ],
])('%s: %s', async (name, _, objects, result, detail, from) => {
  const { steps, code, stderr } = await explain(
    [...SCENE, client(), ...objects],
    typeof from === 'string' ? from : undefined,
  );
  expect(steps.filter(({ step }) => step === name)).toEqual([
    { step: name, target: expect.any(String), result, detail: expect.stringMatching(detail) },
  ]);
  if (result === 'failed') expect(code).toBe(1);
  if (result === 'unknown') expect(stderr).toMatch(detail);
});

test('the fix names the policy, and a rule that outlives a rollout', async () => {
  const labels = { app: 'client', 'pod-template-hash': 'abc', canary: 'true' };
  const { findings } = await explain([
    ...SCENE,
    client({ labels }),
    policy('ns', 'in', [{ from: [inNamespace('other')] }]),
  ]);
  expect(findings).toMatchObject([
    {
      code: 'client-blocked',
      severity: 'error',
      fix: "Add this ingress rule to NetworkPolicy ns/in: {from: [{podSelector: {matchLabels: {app: client, canary: 'true'}}}], ports: [{port: 8080, protocol: TCP}]}",
    },
  ]);
});

test('a policy that ignores the code gives no finding, and the step still fails', async () => {
  const { findings, steps } = await explain([...SCENE, client(), ignoring('client-blocked', denyIngress)]);
  expect(kindsOf(findings)).toEqual(['warning network-policy-blocks']);
  expect(steps.at(-1).result).toBe('failed');
});

test('the text marks the first broken step, and no later one', async () => {
  const { stdout } = await onFiles(
    [...SCENE, client(), egress(), denyIngress],
    'explain',
    'web',
    '--from=pod/client',
  );
  expect(stdout.match(/>? +failed +\w+/g).map((line) => line.trim().split(/ +/).join(' '))).toEqual([
    '> failed dns',
    'failed ingress',
  ]);
});

test('without --connect, "No findings" says what it cannot see', async () => {
  const { stdout } = await onFiles([web(), app], 'explain', 'web');
  expect(stdout).toMatch(/^No findings\. .*closed port.*--connect.*$/m);
});

test.each([
  ['client', /TYPE\/NAME, NAMESPACE\/TYPE\/NAME or an IP/],
  ['', /TYPE\/NAME/],
  ['pod/a,b=c', /TYPE\/NAME/],
  ['svc/web', /a Service sends no requests/],
  ['pod/absent', /pod\/absent is not in the input/],
  ['pod/client', /namespaces ns, other/],
])('--from "%s" is refused', async (from, message) => {
  const { code, stderr } = await onFiles(
    [...SCENE, client(), pod('other', 'client')],
    'explain',
    'web',
    `--from=${from}`,
  );
  expect([code, stderr]).toEqual([2, expect.stringMatching(message)]);
});

test.each([
  [['web', '--connect', '-f', 'x.yaml'], /cannot be used with/],
  [['--connect'], /needs a target/],
  [['web', '--image=x'], /needs --connect and --from/],
])('%j is refused', async (words, message) => {
  expect(await inProcess('explain', ...words)).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(message),
  });
});
