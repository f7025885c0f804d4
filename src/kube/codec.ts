import { metaOf } from '../model/fields.ts';
import type { Meta } from '../model/objects.ts';
import type { WireObject } from '../model/wire.ts';
import { ApiError, DecodeError, type Status } from './errors.ts';
import { decodeMessage, encodeMessage, type MessageName } from './schema.ts';

export const JSON_TYPE = 'application/json';
export const PROTOBUF_TYPE = 'application/vnd.kubernetes.protobuf';

export interface Page {
  readonly resourceVersion: string;
  readonly continue: string;
  /** Decoded one at a time, so that only projections pile up. */
  readonly items: Iterable<WireObject>;
}

export interface WatchEvent {
  readonly type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK';
  readonly meta: Meta;
  /** Decodes the whole object, which the echo of our own write does not need. */
  readonly read: () => WireObject;
}

/** `message` names the protobuf schema. JSON needs none. */
export interface Codec {
  readonly framing: 'length-prefixed' | 'lines';
  object(body: Buffer, message: MessageName | undefined): unknown;
  page(body: Buffer, message: MessageName | undefined): Page;
  /** Throws the error of an ERROR event. */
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

function eventOf(type: unknown, identified: WireObject, read: () => WireObject): WatchEvent {
  const meta = metaOf(identified);
  const isKnown = type === 'MODIFIED' || type === 'ADDED' || type === 'DELETED' || type === 'BOOKMARK';
  if (!isKnown || meta.resourceVersion === '') throw new DecodeError('a watch frame holds no event');
  return { type, meta, read };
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
  event(frame) {
    const event = parseJson(frame) as { type?: unknown; object?: object } | null;
    const object = event?.object ?? {};
    if (event?.type === 'ERROR') throw new ApiError(object);
    return eventOf(event?.type, object, () => object);
  },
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

function payloadOf(bytes: Uint8Array): Uint8Array {
  if (!MAGIC.every((byte, index) => bytes[index] === byte)) {
    throw new DecodeError('the reply lacks the prefix of Kubernetes protobuf');
  }
  return (decode('Envelope', bytes.subarray(MAGIC.length)) as { raw: Uint8Array }).raw;
}

/**
 * A page lives long enough to reach the old generation, where dozens would pile up before a collection.
 * Moving its memory to a new object that nobody holds frees it at the next minor one.
 */
function release({ buffer, length }: Buffer): void {
  const ownsItsMemory = length > 256 * 1024 && length === buffer.byteLength;
  if (ownsItsMemory) structuredClone(buffer, { transfer: [buffer as ArrayBuffer] });
}

const protobufCodec: Codec = {
  framing: 'length-prefixed',
  object: (body, message) => decode(message, payloadOf(body)),
  page(body, message) {
    const list = decode('List', payloadOf(body)) as WireList<Uint8Array>;
    function* items(): Generator<WireObject> {
      for (const item of list.items ?? []) yield decode(message, item) as WireObject;
      release(body);
    }
    return pageOf(list, items());
  },
  event(frame, message) {
    const { type, object } = decode('WatchEvent', frame) as {
      type: string;
      object: { raw: Uint8Array } | null;
    };
    const payload = payloadOf(object?.raw ?? Buffer.alloc(0));
    if (type === 'ERROR') throw new ApiError(decode('Status', payload) as Status);
    return eventOf(
      type,
      decode('Identified', payload) as WireObject,
      () => decode(message, payload) as WireObject,
    );
  },
};

export function encodeProtobuf(message: MessageName, object: WireObject): Buffer {
  const typeMeta = { apiVersion: object.apiVersion, kind: object.kind };
  return Buffer.concat([MAGIC, encodeMessage('Envelope', { typeMeta, raw: encodeMessage(message, object) })]);
}
