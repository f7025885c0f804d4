// `npm run bench:recovery`: the time from a fault's end until a change made during it is published.
import { ControlPlane } from '../lab/control-plane.ts';
import { Controller } from '../lab/endpointer.ts';
import { type Call, FaultProxy, isWrite } from '../lab/fault-proxy.ts';
import { createNodes } from '../lab/history.ts';
import { namespace, pod, readiness, service } from '../lab/objects.ts';
import { cleanUpOnSignals, eventually, sleep } from '../lab/process.ts';
import { printTable } from './report.ts';

interface Fault {
  rule: Parameters<FaultProxy['inject']>[0];
  /** Makes the controller send the requests that the rule breaks. */
  provoke?: (proxy: FaultProxy) => void;
}

/** Recovery depends on where in a timeout or a backoff the fault ends. */
const SECONDS = [1, 9, 11, 17, 22, 25, 130];

const isPodList = ({ verb, resource }: Call) => verb === 'list' && resource === 'pods';
const reset = (proxy: FaultProxy) => proxy.resetConnections();
const forceRelist = (proxy: FaultProxy) => proxy.endWatches(/^pods$/, Buffer.of(0, 0, 0, 2, 255, 255));

const FAULTS: Record<string, Fault> = {
  'writes fail': { rule: (call) => isWrite(call) && { status: 500 } },
  'writes hang': { rule: (call) => isWrite(call) && 'hang' },
  'a relist fails': { rule: (call) => isPodList(call) && { status: 503 }, provoke: forceRelist },
  'a relist hangs': { rule: (call) => isPodList(call) && 'hang', provoke: forceRelist },
  'every request is reset': { rule: () => 'reset', provoke: reset },
  'every request hangs': { rule: () => 'hang', provoke: reset },
};

cleanUpOnSignals();
const plane = await ControlPlane.start();
await createNodes(plane.kube);
let trials = 0;

async function prepare() {
  const { kube } = plane;
  const name = `trial-${++trials}`;
  await kube.create(namespace(name));
  const target = await kube.create(pod(name, 'a', { ips: ['10.1.0.1'] }));
  await kube.create(service(name, 'web'));
  const proxy = await FaultProxy.start(plane, name);
  const controller = new Controller(proxy.kubeconfig, ['--scope', 'all', '-n', name]);
  await controller.idle();

  return async ({ rule, provoke }: Fault, seconds: number) => {
    const end = proxy.inject(rule);
    provoke?.(proxy);
    await kube.patch(target, { status: readiness(false) });
    await sleep(seconds * 1000);
    end();
    const ended = performance.now();
    await eventually(async () => {
      const [[slice], { subsets }] = [
        await kube.list('EndpointSlice', name),
        await kube.get('Endpoints', name, 'web'),
      ];
      return !slice.endpoints[0].conditions.ready && !subsets[0].addresses;
    }, 120_000);
    const recovery = (performance.now() - ended) / 1000;
    await controller.stop();
    proxy.close();
    return `${recovery.toFixed(1)} s`;
  };
}

const rows = [];
for (const [title, fault] of Object.entries(FAULTS)) {
  console.error(`starting: ${title}`);
  const cells = [];
  for (const seconds of SECONDS) cells.push((await prepare())(fault, seconds));
  rows.push(Promise.all([title, ...cells]));
}
printTable(['fault', ...SECONDS.map((seconds) => `for ${seconds} s`)], await Promise.all(rows));
await plane.stop();
