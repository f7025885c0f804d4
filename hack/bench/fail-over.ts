import { ControlPlane } from '../lab/control-plane.ts';
import { Controller } from '../lab/endpointer.ts';
import { eventually, sleep } from '../lab/process.ts';
import { conditions, podId, type Shape } from './shapes.ts';
import { snapshotOf } from './snapshot.ts';

export const SIGNALS = ['SIGTERM', 'SIGKILL', 'SIGSTOP'] as const;

/** For each signal to the leader: the seconds until a change made right after it is published, run by run. */
export async function measureFailOver(shape: Shape, runs: number) {
  const plane = await ControlPlane.start({ restore: await snapshotOf(shape) });
  const start = () => new Controller(plane.kubeconfig, ['--scope', 'all']);
  const seconds = Object.fromEntries(SIGNALS.map((signal) => [signal, [] as number[]]));
  let leader = start();
  let flips = 0;
  for (const signal of SIGNALS) {
    while (seconds[signal].length < runs) {
      await leader.idle();
      const standby = start();
      await standby.logged('standing by');
      // The wait depends on where in the renewal period the signal falls.
      await sleep(Math.random() * 2000);
      // A prime stride, so that the Service stands anywhere in a new leader's resync.
      const metadata = podId(shape, (++flips * 7919) % shape.pods);
      let seenAt = 0;
      const stop = await plane.kube.watch('EndpointSlice', metadata.namespace, (_, { endpoints }) => {
        const isUnready = endpoints.some(
          ({ targetRef, conditions: { ready } }) => targetRef.name === metadata.name && !ready,
        );
        if (isUnready) seenAt ||= performance.now();
      });
      const signalledAt = performance.now();
      leader.child.kill(signal);
      if (signal === 'SIGTERM') await leader.exited;
      await plane.kube.patch({ kind: 'Pod', metadata }, { status: { conditions: conditions(false) } });
      await eventually(() => seenAt > 0, 60_000);
      seconds[signal].push((seenAt - signalledAt) / 1000);
      stop();
      await leader.stop();
      leader = standby;
    }
  }
  await leader.stop();
  await plane.stop();
  return seconds;
}
