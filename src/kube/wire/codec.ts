import { metaOf } from '../../model/fields.ts';
import type { Meta } from '../../model/objects.ts';
import type { WireObject } from '../../model/wire.ts';
import { ApiError, DecodeError, type Status } from '../errors.ts';
import { type Framing, LENGTH_PREFIX_BYTES, lengthPrefixed } from './frames.ts';
import { ListFrames, MAGIC } from './list-frames.ts';
import { decodeMessage, encodeMessage, type MessageName } from './schema.ts';

export const JSON_TYPE = 'application/json';
export const PROTOBUF_TYPE = 'application/vnd.kubernetes.protobuf';

export interface ListMeta {
  readonly resourceVersion: string;
  /** '' on the last page. */
  readonly continue: string;
}

/** Gets a page's metadata, and then its items one at a time. */
export interface PageSink {
  onMeta(meta: ListMeta): void;
  onItem(item: WireObject): void;
}

export interface PageReader {
  readonly push: (chunk: Buffer) => void;
  /** Throws unless the bytes were one whole list. */
  end(): void;
}

export interface WatchEvent<T = WireObject> {
  readonly type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK';
  readonly meta: Meta;
  /** Decodes the whole object, which the echo of our own write does not need. */
  readonly read: () => T;
}

/** `message` names the protobuf schema. JSON needs none. */
export interface Codec {
  readonly framing: Framing;
  object(body: Buffer, message: MessageName | undefined): unknown;
  page(message: MessageName | undefined, sink: PageSink): PageReader;
  /** Throws the error of an ERROR event. */
  event(frame: Buffer, message: MessageName | undefined): WatchEvent;
}

/** Chosen by the reply, not by the request: errors and proxies may answer in JSON. */
export function codecFor(contentType: string): Codec {
  return contentType.startsWith(PROTOBUF_TYPE) ? protobufCodec : jsonCodec;
}

interface WireList {
  readonly metadata?: Partial<ListMeta> | null;
  readonly items?: readonly WireObject[] | null;
}

/** An empty, cut or foreign body must never pass for a short list: that would withdraw addresses. */
export function notAList(): DecodeError {
  return new DecodeError('the reply is not a whole list');
}

function listMetaOf(metadata: WireList['metadata']): ListMeta {
  if (!metadata?.resourceVersion) throw notAList();
  return { resourceVersion: metadata.resourceVersion, continue: metadata.continue ?? '' };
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
  page(_message, sink) {
    const chunks: Buffer[] = [];
    return {
      push: (chunk) => void chunks.push(chunk),
      end() {
        const { metadata, items } = (parseJson(Buffer.concat(chunks)) ?? {}) as WireList;
        sink.onMeta(listMetaOf(metadata));
        for (const item of items ?? []) sink.onItem(item);
      },
    };
  },
  event(frame) {
    const event = parseJson(frame) as { type?: unknown; object?: object } | null;
    const object = event?.object ?? {};
    if (event?.type === 'ERROR') throw new ApiError(object);
    return eventOf(event?.type, object, () => object);
  },
};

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

const protobufCodec: Codec = {
  framing: lengthPrefixed,
  object: (body, message) => decode(message, payloadOf(body)),
  page(message, sink) {
    let meta: ListMeta | undefined;
    const frames = new ListFrames(
      (bytes) => sink.onMeta((meta = listMetaOf(decode('ListMeta', bytes) as ListMeta))),
      (bytes) => sink.onItem(decode(message, bytes) as WireObject),
    );
    return {
      push: (chunk) => frames.push(chunk),
      end() {
        if (!meta || !frames.isComplete) throw notAList();
      },
    };
  },
  event(frame, message) {
    const { type, object } = decode('WatchEvent', frame.subarray(LENGTH_PREFIX_BYTES)) as {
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
