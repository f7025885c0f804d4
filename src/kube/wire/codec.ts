import { metaOf } from '../../model/fields.ts';
import type { Meta } from '../../model/objects.ts';
import type { WireObject } from '../../model/wire.ts';
import { ApiError, DecodeError } from '../errors.ts';
import { ENVELOPE, IDENTIFIED, LIST_META, type ListMeta, STATUS, WATCH_EVENT } from './envelopes.ts';
import { type Framing, LENGTH_PREFIX_BYTES, lengthPrefixed } from './frames.ts';
import { ListFrames, MAGIC } from './list-frames.ts';
import type { Message } from './schema.ts';

export const JSON_TYPE = 'application/json';
export const PROTOBUF_TYPE = 'application/vnd.kubernetes.protobuf';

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
  /** Decodes the whole object. The watch event for our own write does not need that. */
  readonly read: () => T;
}

/** The JSON codec ignores the `message` arguments. */
export interface Codec {
  readonly framing: Framing;
  object(body: Buffer, message: Message<object> | undefined): unknown;
  page(message: Message<WireObject> | undefined, sink: PageSink): PageReader;
  /** Throws the error of an ERROR event. */
  event(frame: Buffer, message: Message<WireObject> | undefined): WatchEvent;
}

/** The reply's content type decides, not the request's, because errors and proxies may answer in JSON. */
export function codecFor(contentType: string): Codec {
  return contentType.startsWith(PROTOBUF_TYPE) ? protobufCodec : jsonCodec;
}

interface WireList {
  readonly metadata?: Partial<ListMeta> | null;
  readonly items?: readonly WireObject[] | null;
}

/** An empty, truncated or unrelated body must never pass for a short list, because that would withdraw addresses. */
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

function decode<T>(message: Message<T> | undefined, bytes: Uint8Array): T {
  if (!message) throw new DecodeError('the reply is protobuf, but JSON was asked for');
  try {
    return message.decode(bytes);
  } catch {
    throw new DecodeError(`the reply holds no valid protobuf ${message.name}`);
  }
}

function payloadOf(bytes: Uint8Array): Uint8Array {
  if (!MAGIC.every((byte, index) => bytes[index] === byte)) {
    throw new DecodeError('the reply lacks the prefix of Kubernetes protobuf');
  }
  return decode(ENVELOPE, bytes.subarray(MAGIC.length)).raw;
}

const protobufCodec: Codec = {
  framing: lengthPrefixed,
  object: (body, message) => decode(message, payloadOf(body)),
  page(message, sink) {
    let meta: ListMeta | undefined;
    const frames = new ListFrames(
      (bytes) => sink.onMeta((meta = listMetaOf(decode(LIST_META, bytes)))),
      (bytes) => sink.onItem(decode(message, bytes)),
    );
    return {
      push: (chunk) => frames.push(chunk),
      end() {
        if (!meta || !frames.isComplete) throw notAList();
      },
    };
  },
  event(frame, message) {
    const { type, object } = decode(WATCH_EVENT, frame.subarray(LENGTH_PREFIX_BYTES));
    const payload = payloadOf(object?.raw ?? Buffer.alloc(0));
    if (type === 'ERROR') throw new ApiError(decode(STATUS, payload));
    return eventOf(type, decode(IDENTIFIED, payload), () => decode(message, payload));
  },
};

export function encodeProtobuf(message: Message<WireObject>, object: WireObject): Buffer {
  const typeMeta = { apiVersion: object.apiVersion, kind: object.kind };
  return Buffer.concat([MAGIC, ENVELOPE.encode({ typeMeta, raw: message.encode(object) })]);
}
