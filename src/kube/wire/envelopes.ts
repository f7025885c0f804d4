// The messages that surround an object of any kind, with the numbers that k8s.io/apimachinery gives them.
import type { Meta } from '../../model/objects.ts';
import type { WireObject } from '../../model/wire.ts';
import type { Status } from '../errors.ts';
import { defineMessage, type Schema } from './schema.ts';

export interface ListMeta {
  readonly resourceVersion: string;
  /** '' on the last page. */
  readonly continue: string;
}

export const ENVELOPE = defineMessage<{ typeMeta: Omit<WireObject, 'metadata'>; raw: Uint8Array }>(
  'Envelope',
  {
    typeMeta: [1, { apiVersion: [1, 'string'], kind: [2, 'string'] }],
    raw: [2, 'bytes'],
  },
);

export const WATCH_EVENT = defineMessage<{ type: string; object: { raw: Uint8Array } | null }>('WatchEvent', {
  type: [1, 'string'],
  object: [2, { raw: [1, 'bytes'] }],
});

export const LIST_META = defineMessage<ListMeta>('ListMeta', {
  resourceVersion: [2, 'string'],
  continue: [3, 'string'],
});

export const STATUS = defineMessage<Status>('Status', {
  message: [3, 'string'],
  reason: [4, 'string'],
  details: [
    5,
    { name: [1, 'string'], kind: [3, 'string'], causes: [4, { reason: [1, 'string'] }, 'repeated'] },
  ],
  code: [6, 'int32'],
});

export const IDENTITY: Schema<Meta> = {
  name: [1, 'string'],
  namespace: [3, 'string'],
  uid: [5, 'string'],
  resourceVersion: [6, 'string'],
};

export const IDENTIFIED = defineMessage<{ metadata: Meta | null }>('object', { metadata: [1, IDENTITY] });
