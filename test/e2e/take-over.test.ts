// `npm run bench:take-over`: the time from a signal to the leader's process until the next write, under a real kubelet.
import { beforeAll, expect, test } from 'vitest';
import { quantile } from '../../hack/bench/gauges.ts';
import { printTable } from '../../hack/bench/report.ts';
import { service } from '../../hack/lab/objects.ts';
import { eventually, Process, sleep } from '../../hack/lab/process.ts';
import {
  apply,
  install,
  kubeconfig,
  KUBECTL,
  kubectl,
  oldReplicasAreGone,
  SYSTEM,
  workersAreOpen,
} from './cluster.ts';
import { leaderInReach } from './signals.ts';

const ROUNDS = { SIGKILL: 10, SIGSTOP: 3 };
let serial = 0;
const change = () =>
  apply(
    service('default', 'hosts', {
      ours: { selector: null, addresses: `192.0.2.${++serial}` },
      spec: { ports: [{ port: 80 }] },
    }),
  );

beforeAll(async () => {
  await workersAreOpen();
  await kubectl('create', 'namespace', 'endpointer');
  await install('allowAddresses={default=192.0.2.0/24}');
  await change();
});

test('from a signal to the next write', async () => {
  const slices = new Process(KUBECTL, [`--kubeconfig=${kubeconfig}`, 'get', 'endpointslices', '--watch']);
  const published = () => eventually(() => slices.stdout.includes(`192.0.2.${serial} `), 60_000, 10);
  await published();
  const rows = [];
  for (const [name, rounds] of Object.entries(ROUNDS)) {
    const seconds = [];
    while (seconds.length < rounds) {
      const { pod, signal } = await leaderInReach();
      // The wait depends on where the signal falls in the kubelet's period, and in the Lease's.
      await sleep(2000 + Math.random() * 2000);
      const began = performance.now();
      await signal(name);
      await change();
      await published();
      seconds.push((performance.now() - began) / 1000);
      await kubectl('delete', 'pod', pod.metadata.name, '--grace-period=1', SYSTEM);
      await oldReplicasAreGone();
    }
    rows.push([name, ...[0, 0.5, 1].map((q) => `${quantile(seconds, q).toFixed(2)} s`)]);
  }
  printTable(['signal', 'best', 'median', 'worst'], rows);
  expect(slices.hasExited).toBe(false);
  await slices.stop();
});
