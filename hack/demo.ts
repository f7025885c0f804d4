// `npm run demo [-- --keep]`: the real controller on a real local API server. No kubelet runs, so this file plays its part.
import { relative } from 'node:path';
import { parseArgs } from 'node:util';
import type { Json } from './lab/client.ts';
import { ControlPlane } from './lab/control-plane.ts';
import { BIN, Controller } from './lab/endpointer.ts';
import { Hosts } from './lab/hosts.ts';
import { node, pod, readiness, service } from './lab/objects.ts';
import { cleanUpOnSignals, eventually, run, sleep } from './lab/process.ts';
import { program } from './programs.ts';

/** At a terminal, the reader gets this long for each step. */
const READING_MS = process.stdout.isTTY ? 2500 : 0;

const { keep } = parseArgs({ options: { keep: { type: 'boolean' } } }).values;
cleanUpOnSignals();

console.log('Starting etcd, kube-apiserver and the controller on loopback.');
console.log(
  'The pods are API objects without containers, and two small HTTP servers answer as Patroni would.',
);
const plane = await ControlPlane.start();
const { kube, kubeconfig } = plane;
const controller = new Controller(kubeconfig, ['--scope=all']);
await controller.logged('leading');
await kube.create(node('node-a', 'zone-a'));

function chapter(title: string, ...annotations: string[]) {
  console.log(`\n== ${title}`);
  if (annotations.length > 0) console.log();
  for (const annotation of annotations) console.log(`    endpointer.dev/${annotation}`);
}

/** Makes a change, and prints the Service's ready endpoints once they are the expected pods. */
async function step(title: string, change: () => unknown, name: string, expected: string) {
  console.log(`\n${title}`);
  await change();
  const endpoints = await eventually(async () => {
    const slices = await kube.list('EndpointSlice', 'default', `kubernetes.io/service-name=${name}`);
    const ready = slices
      .flatMap((slice): Json[] => slice.endpoints ?? [])
      .filter(({ conditions }) => conditions.ready)
      .map(({ targetRef, addresses }) => `${targetRef.name} (${addresses})`)
      .sort()
      .join(', ');
    if (ready.replace(/ \(.*?\)/g, '') !== expected)
      throw new Error(`expected ${expected}, but saw ${ready}`);
    return ready;
  });
  console.log(`  Service ${name} sends traffic to: ${endpoints}`);
  await sleep(READING_MS);
}

let serial = 0;
const startPod = (name: string, app: string) =>
  kube.create(pod('default', name, { labels: { app }, ips: [`10.1.0.${++serial}`] }));
const setReady = (one: Json, ready: boolean) => kube.patch(one, { status: readiness(ready) });

chapter('A maintenance page takes over while the shop is down', 'fallback: app=maintenance');
const shop = [await startPod('shop-1', 'shop'), await startPod('shop-2', 'shop')];
await startPod('maintenance', 'maintenance');
const withFallback = service('default', 'shop', {
  ours: { selector: null, fallback: 'app=maintenance' },
  spec: { selector: { app: 'shop' } },
});
await step('Both pods of the shop are ready.', () => kube.create(withFallback), 'shop', 'shop-1, shop-2');
await step('shop-1 turns unready.', () => setReady(shop[0], false), 'shop', 'shop-2');
await step('shop-2 turns unready too.', () => setReady(shop[1], false), 'shop', 'maintenance');
await step('shop-1 recovers.', () => setReady(shop[0], true), 'shop', 'shop-1');

const servers = await Hosts.start();
const active = `http:${servers.port}/primary`;
chapter("Traffic follows a database's primary", 'selector: app=db', `active: ${active}`);
const databases = [await startPod('db-0', 'db'), await startPod('db-1', 'db')];
const [first, second] = databases.map(({ status }) => status.podIP);
await Promise.all([servers.up(first), servers.up(second)]);
servers.primaries.add(first);
const withPrimary = service('default', 'db', { ours: { selector: 'app=db', active } });
await step(
  'Both pods are ready, and db-0 says that it is the primary.',
  () => kube.create(withPrimary),
  'db',
  'db-0',
);
const failOver = () => {
  servers.down(first);
  servers.primaries.add(second);
};
await step(
  'The server in db-0 dies, and db-1 is promoted. Both pods are still Ready.',
  failOver,
  'db',
  'db-1',
);

chapter('Service cart gets no traffic. Why?');
await startPod('cart-1', 'cart');
await kube.create(service('default', 'cart', { spec: { selector: { app: 'carts' } } }));
const { stdout, stderr } = await run(process.execPath, [BIN, 'explain', 'cart', '--kubeconfig', kubeconfig]);
if (!stdout.includes('no-matching-pods')) throw new Error(`explain missed the fault: ${stdout}${stderr}`);
console.log(`\n$ endpointer explain cart\n${stdout.trimEnd()}`);

if (keep) {
  console.log(`\nIt keeps running until Ctrl-C. In another terminal:\n\n  export KUBECONFIG=${kubeconfig}`);
  console.log(`  ${await program('kubectl')} get endpointslices\n  node ${relative('.', BIN)} explain db`);
  await controller.exited;
}
await controller.stop('SIGTERM');
servers.close();
await plane.stop();
console.log('\nCleaned up. To try it with real traffic, see docs/tutorial.md.');
