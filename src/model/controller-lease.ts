// The leader marks its Lease, so that the read-only commands can find it and tell which Services it serves.
import { secondsOf } from './fields.ts';
import { OUR_PREFIX } from './keys.ts';
import type { Lease } from './objects.ts';
import { projectLease } from './project.ts';
import type { Dictionary, WireLease } from './wire.ts';

export const SCOPE_LABEL = `${OUR_PREFIX}scope`;
const NAMESPACES = `${OUR_PREFIX}namespaces`;
const ALL = '*';

export interface ControllerLease extends Lease {
  readonly replacesStock: boolean;
  /** Undefined stands for all namespaces. */
  readonly namespaces: readonly string[] | undefined;
  /** In whole seconds, like the times of the Events that it is compared with. */
  readonly acquired: number;
}

export function leaseMarks(
  scope: string,
  namespaces: readonly string[],
): Record<'labels' | 'annotations', Dictionary> {
  return { labels: { [SCOPE_LABEL]: scope }, annotations: { [NAMESPACES]: namespaces.join() || ALL } };
}

export function projectControllerLease(lease: WireLease): ControllerLease {
  const namespaces = lease.metadata?.annotations?.[NAMESPACES] ?? ALL;
  return {
    ...projectLease(lease),
    replacesStock: lease.metadata?.labels?.[SCOPE_LABEL] === 'all',
    namespaces: namespaces === ALL ? undefined : namespaces.split(','),
    acquired: Math.floor(secondsOf(lease.spec?.acquireTime)),
  };
}
