import { ipsOfPod } from '../model/network-status.ts';
import type { Address, Published } from '../model/objects.ts';
import { ipsOfAddress, podOf } from '../model/published.ts';
import type { Inventory } from './inventory.ts';

/** Why a published address no longer leads to the pod that it names. Undefined if it does, or if it names no pod. */
export function whyStale({ cluster }: Inventory, object: Published, address: Address): string | undefined {
  const target = podOf(address);
  if (!target) return undefined;
  const { name, uid } = target;
  const pod = cluster.pod({ namespace: target.namespace || object.namespace, name });
  if (!pod) return `pod ${name} is gone`;
  if (pod.standIn) return undefined;
  if (pod.finished) return `pod ${name} has finished`;
  if (ipsOfAddress(address).some((ip) => ipsOfPod(pod).includes(ip))) return undefined;
  return uid && pod.uid !== uid ? `pod ${name} was replaced` : `pod ${name} has another address now`;
}
