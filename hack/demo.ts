// `npm run demo [-- --keep]`: the real controller on a real local API server.
import { readFileSync } from 'node:fs';
import { relative } from 'node:path';
import { parseArgs } from 'node:util';
import { load } from 'js-yaml';
import type { Json } from './lab/client.ts';
import { ControlPlane } from './lab/control-plane.ts';
import { BIN, Controller } from './lab/endpointer.ts';
import { node, pod, readiness } from './lab/objects.ts';
import { cleanUpOnSignals, eventually, run } from './lab/process.ts';
import { program } from './programs.ts';

const EXAMPLE = 'examples/annotated-service.yaml';
const { keep } = parseArgs({ options: { keep: { type: 'boolean' } } }).values;
cleanUpOnSignals();

console.log('Starting etcd, kube-apiserver and `endpointer run` on loopback.');
const plane = await ControlPlane.start();
const { kube, kubeconfig } = plane;
const controller = new Controller(kubeconfig, []);
await controller.logged('leading');
await kube.create(node('node-a', 'zone-a'));

/** Makes a change, waits for both kinds to show these pods, and prints them. */
async function step(title: string, change: () => Promise<unknown>, expected: string) {
  console.log(`\n${title}`);
  await change();
  const shown = await eventually(async () => {
    const slices = await kube.list('EndpointSlice', 'default', 'kubernetes.io/service-name=shop');
    const [subset] = (await kube.get('Endpoints', 'default', 'shop')).subsets ?? [];
    const entry = ({ targetRef, ip, addresses }: Json, ready: boolean) =>
      `${targetRef.name} ${ip ?? addresses}${ready ? '' : ' (unready)'}`;
    const lists = [
      slices
        .flatMap(({ endpoints }) => endpoints ?? [])
        .map((endpoint) => entry(endpoint, endpoint.conditions.ready)),
      [
        ...(subset?.addresses ?? []).map((a: Json) => entry(a, true)),
        ...(subset?.notReadyAddresses ?? []).map((a: Json) => entry(a, false)),
      ],
    ].map((list) => list.sort().join(', ') || 'empty');
    if (slices.length === 0 || lists.some((list) => list.replace(/ [\d.]+/g, '') !== expected))
      throw new Error(`expected ${expected}, but saw ${lists}`);
    return lists;
  });
  console.log(`  EndpointSlice  ${shown[0]}\n  Endpoints      ${shown[1]}`);
}

const text = readFileSync(EXAMPLE, 'utf8');
const shop = load(text) as Json;
const web = pod('default', 'web', { ips: ['10.1.0.1'] });
const api = pod('default', 'api', { ips: ['10.1.0.2'], labels: { app: 'api' } });
const canary = pod('default', 'canary', { ips: ['10.1.0.3'], labels: { app: 'web', canary: 'true' } });

await step(
  `Apply ${EXAMPLE}:\n\n${text.replace(/^(?=.)/gm, '    ')}`,
  () => kube.create({ ...shop, metadata: { ...shop.metadata, namespace: 'default' } }),
  'empty',
);
await step(
  'Pods web, api and canary become ready.',
  () => Promise.all([web, api, canary].map((one) => kube.create(one))),
  'api, web',
);
await step(
  'Pod api turns unready.',
  () => kube.patch(api, { status: readiness(false) }),
  'api (unready), web',
);
const explained = await run(process.execPath, [BIN, 'explain', 'shop', '--kubeconfig', kubeconfig]);
console.log(`\n$ endpointer explain shop\n${explained.stdout.trimEnd()}`);
await step('Pod api is deleted.', () => kube.delete(api), 'web');

if (keep) {
  console.log(`\nIt keeps running until Ctrl-C. In another terminal:\n\n  export KUBECONFIG=${kubeconfig}`);
  console.log(`  ${await program('kubectl')} get endpointslices\n  node ${relative('.', BIN)} explain shop`);
  await controller.exited;
}
await controller.stop('SIGTERM');
await plane.stop();
console.log('\nCleaned up.');
