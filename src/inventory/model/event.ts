import { metaOf, secondsOf } from '../../model/fields.ts';
import { OUR_WRITER } from '../../model/keys.ts';
import type { Meta } from '../../model/objects.ts';
import type { Owner } from './details.ts';
import { causeText } from './why-unready.ts';
import type { WireEvent } from './wire-details.ts';

export interface ClusterEvent extends Meta {
  readonly about: Owner;
  readonly isWarning: boolean;
  readonly isOurs: boolean;
  readonly component: string;
  readonly reason: string;
  readonly message: string;
  readonly count: number;
  /** The Event's reason and message. */
  readonly text: string;
  readonly lastSeen: number;
}

export function projectEvent(wire: WireEvent): ClusterEvent {
  const { kind, name, uid } = wire.involvedObject ?? {};
  return {
    ...metaOf(wire),
    about: { kind: kind ?? '', name: name ?? '', uid: uid ?? '' },
    isWarning: wire.type === 'Warning',
    isOurs: wire.source?.component === OUR_WRITER,
    component: wire.source?.component ?? '',
    reason: wire.reason ?? '',
    message: wire.message ?? '',
    count: wire.series?.count ?? wire.count ?? 1,
    text: causeText(wire),
    lastSeen: secondsOf(
      wire.series?.lastObservedTime ??
        wire.lastTimestamp ??
        wire.eventTime ??
        wire.metadata?.creationTimestamp,
    ),
  };
}
