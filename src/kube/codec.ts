import type { WireObject } from '../model/wire.ts';
import { DecodeError, type Status } from './errors.ts';
import { decodeMessage, encodeMessage, type MessageName } from './schema.ts';

export const JSON_TYPE = 'application/json';
export const PROTOBUF_TYPE = 'application/vnd.kubernetes.protobuf';

export interface Page {
  readonly resourceVersion: string;
  readonly continue: string;
  /** Decoded one at a time, so that only projections pile up. */
  readonly items: Iterable<WireObject>;
}

export type WatchEvent =
  | { readonly type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK'; readonly object: WireObject }
  | { readonly type: 'ERROR'; readonly object: Status };

/** `message` names the protobuf schema. JSON needs none. */
export interface Codec {
  readonly framing: 'length-prefixed' | 'lines';
  object(body: Buffer, message: MessageName | undefined): unknown;
  page(body: Buffer, message: MessageName | undefined): Page;
  event(frame: Buffer, message: MessageName | undefined): WatchEvent;
}

/** Chosen by the reply, not by the request: errors and proxies may answer in JSON. */
export function codecFor(contentType: string): Codec {
  return contentType.startsWith(PROTOBUF_TYPE) ? protobufCodec : jsonCodec;
}

interface WireList<T> {
  readonly metadata?: { readonly resourceVersion?: string; readonly continue?: string } | null;
  readonly items?: readonly T[] | null;
}

function pageOf({ metadata }: WireList<unknown>, items: Iterable<WireObject>): Page {
  // An empty or foreign body must never pass for an empty list: that would withdraw every address.
  if (!metadata?.resourceVersion) throw new DecodeError('the reply is not a list: it has no resourceVersion');
  return { resourceVersion: metadata.resourceVersion, continue: metadata.continue ?? '', items };
}

function checked(event: { type?: unknown; object?: WireObject | null } | null): WatchEvent {
  const known = ['ADDED', 'MODIFIED', 'DELETED', 'BOOKMARK'].includes(String(event?.type));
  const complete = event?.type === 'ERROR' ? event.object : known && event?.object?.metadata?.resourceVersion;
  if (!complete) throw new DecodeError('a watch frame holds no event');
  return event as WatchEvent;
}

function parseJson(body: Buffer): unknown {
  try {
    return JSON.parse(body.toString());
  } catch {
    throw new DecodeError('the reply is neither Kubernetes protobuf nor JSON');
  }
}

const jsonCodec: Codec = {
  framing: 'lines',
  object: parseJson,
  page(body) {
    const list = (parseJson(body) ?? {}) as WireList<WireObject>;
    return pageOf(list, list.items ?? []);
  },
  event: (frame) => checked(parseJson(frame) as { type?: unknown }),
};

const MAGIC = Buffer.from('k8s\0');

function decode(message: MessageName | undefined, bytes: Uint8Array): unknown {
  if (!message) throw new DecodeError('the reply is protobuf, but JSON was asked for');
  try {
    return decodeMessage(message, bytes);
  } catch {
    throw new DecodeError(`the reply holds no valid protobuf ${message}`);
  }
}

function unwrap(bytes: Uint8Array, message: MessageName | undefined): unknown {
  if (!MAGIC.every((byte, index) => bytes[index] === byte)) {
    throw new DecodeError('the reply lacks the prefix of Kubernetes protobuf');
  }
  const { raw } = decode('Envelope', bytes.subarray(MAGIC.length)) as { raw: Uint8Array };
  return decode(message, raw);
}

const protobufCodec: Codec = {
  framing: 'length-prefixed',
  object: unwrap,
  page(body, message) {
    const list = unwrap(body, 'List') as WireList<Uint8Array>;
    function* items(): Generator<WireObject> {
      for (const item of list.items ?? []) yield decode(message, item) as WireObject;
    }
    return pageOf(list, items());
  },
  event(frame, message) {
    const { type, object } = decode('WatchEvent', frame) as {
      type: string;
      object: { raw: Uint8Array } | null;
    };
    return checked({
      type,
      object: object && (unwrap(object.raw, type === 'ERROR' ? 'Status' : message) as WireObject),
    });
  },
};

export function encodeProtobuf(message: MessageName, object: WireObject): Buffer {
  const typeMeta = { apiVersion: object.apiVersion, kind: object.kind };
  return Buffer.concat([MAGIC, encodeMessage('Envelope', { typeMeta, raw: encodeMessage(message, object) })]);
}
