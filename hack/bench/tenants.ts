// `npm run bench:tenants`: what one namespace's worst objects cost the controller, and a Service elsewhere.
import type { Client } from '../lab/client.ts';
import { ControlPlane } from '../lab/control-plane.ts';
import { Controller } from '../lab/endpointer.ts';
import { createNodes } from '../lab/history.ts';
import { namespace, pod, readiness, service } from '../lab/objects.ts';
import { cleanUpOnSignals, inParallel, range, sleep } from '../lab/process.ts';
import { installWebhook } from '../lab/webhook.ts';
import { cpuMsOf, peakRssOf, quantile } from './gauges.ts';

const TENANT = 'tenant';
const ip = (n: number) => `10.1.${n >> 8}.${n & 255}`;

async function patchOften(kube: Client, times: number, metadata: (n: number) => object) {
  const target = await kube.create(pod(TENANT, 'big', { ips: [ip(1)] }));
  await kube.create(service(TENANT, 'web'));
  for (const n of range(times)) await kube.patch(target, { metadata: metadata(n) });
}

async function selectOften(kube: Client, selector: string) {
  await inParallel(range(100), 4, (n) => kube.create(service(TENANT, `s${n}`, { ours: { selector } })));
  await inParallel(range(100), 4, (n) =>
    kube.create(pod(TENANT, `p${n}`, { ips: [ip(n)], labels: { k: '1000' } })),
  );
}

const LOADS: Record<string, (plane: ControlPlane) => Promise<unknown>> = {
  nothing: () => sleep(5000),
  'a network-status of 250 KB, patched 80 times': ({ kube }) =>
    patchOften(kube, 80, (n) => {
      const ips = range(19_200).map((index) => `fd${n + 10}::${(index + 0x1000).toString(16)}`);
      return { annotations: { 'k8s.v1.cni.cncf.io/network-status': JSON.stringify([{ name: 'a/b', ips }]) } };
    }),
  'labels of 190 KB, patched 655 times': ({ kube }) =>
    patchOften(kube, 655, (n) => ({
      labels: Object.fromEntries(
        range(n === 0 ? 2700 : 1).map((key) => [`k${key}`, String(n).padEnd(63, 'x')]),
      ),
    })),
  '100 selectors of 16 KB, over the limit, then 100 pods': ({ kube }) =>
    selectOften(kube, `${'k>0,'.repeat(4000)}none!=x,k<5`),
  '100 selectors of 8 KB, at the limit, then 100 pods': ({ kube }) =>
    selectOften(kube, `${'k>0,'.repeat(2040)}none!=x,k<5`),
  '100 selectors of 100 different terms, then 100 pods': ({ kube }) =>
    selectOften(kube, `${range(99).map((n) => `k>${n}`)},k<5`),
  '1,500 Services that each name a Lease': ({ kube }) =>
    inParallel(range(1500), 4, (n) =>
      kube.create(service(TENANT, `s${n}`, { ours: { active: `lease/l${n}` } })),
    ),
  '48 Services that hang on a webhook for 20 s': async (plane) => {
    const remove = await installWebhook(plane, TENANT, () => 'hang');
    await inParallel(range(48), 4, (n) => plane.kube.create(service(TENANT, `s${n}`)));
    await sleep(20_000);
    await remove();
  },
};

cleanUpOnSignals();
console.log("| one namespace has | controller's CPU | peak RSS | another's median latency | worst |");
console.log('| --- | --- | --- | --- | --- |');
for (const [title, load] of Object.entries(LOADS)) {
  const plane = await ControlPlane.start();
  const { kube } = plane;
  await createNodes(kube);
  for (const name of [TENANT, 'bystander']) await kube.create(namespace(name));
  const flipped = await kube.create(pod('bystander', 'web', { ips: ['10.2.0.1'] }));
  await kube.create(service('bystander', 'web'));
  const controller = new Controller(plane.kubeconfig, ['--scope', 'all']);
  await controller.idle();
  let onSlice: (ready: boolean) => void = () => undefined;
  const stop = await kube.watch('EndpointSlice', 'bystander', (_, { endpoints }) =>
    onSlice(endpoints[0].conditions.ready),
  );

  const pid = controller.child.pid!;
  const cpuBefore = cpuMsOf(pid);
  const latencies: number[] = [];
  let isLoading = true;
  const loading = load(plane)
    .then(() => controller.idle())
    .finally(() => (isLoading = false));
  for (let ready = false; isLoading; ready = !ready, await sleep(250)) {
    const sent = performance.now();
    const seen = new Promise((resolve) => (onSlice = (now) => now === ready && resolve(now)));
    await Promise.all([seen, kube.patch(flipped, { status: readiness(ready) })]);
    latencies.push(performance.now() - sent);
  }
  await loading;
  const [median, worst] = [0.5, 1].map((q) => Math.round(quantile(latencies, q)));
  const cpu = ((cpuMsOf(pid) - cpuBefore) / 1000).toFixed(1);
  console.log(`| ${title} | ${cpu} s | ${Math.round(peakRssOf(pid))} MiB | ${median} ms | ${worst} ms |`);
  stop();
  await controller.stop();
  await plane.stop();
}
