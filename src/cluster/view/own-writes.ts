import protobuf from 'protobufjs/light.js';
import type { ProtobufResource, Resource } from '../../kube/resource.ts';
import type { Published } from '../../model/objects.ts';
import { toWire } from '../../model/published.ts';
import type { WireEndpoints, WireObject, WireSlice } from '../../model/wire.ts';

const TARGET_FIELDS = ['namespace', 'uid', 'apiVersion', 'resourceVersion', 'fieldPath'];

/**
 * Recognises a write in flight by its bytes when it comes back, in the reply and in the watch. Only its metadata is then
 * decoded, and the stored object shares the addresses that were sent. docs/performance.md has what that saves.
 */
export class OwnWrites<T extends Published> {
  /** The resource to use for both the writes and the watch. */
  readonly resource: Resource<T>;
  /** `content` holds the bytes that followed the metadata in the request. */
  readonly #inFlight = new Map<WireObject, { readonly sent: T; content?: Uint8Array }>();

  constructor({ message, project, ...rest }: ProtobufResource<T>) {
    const encode = (wire: WireObject): Uint8Array => {
      const [bytes, write] = [message.encode(wire), this.#inFlight.get(wire)];
      if (write) write.content = bytes.subarray(metadataEnd(bytes));
      return bytes;
    };
    const decode = (bytes: Uint8Array): WireObject & { sent?: T } => {
      const end = metadataEnd(bytes);
      for (const { sent, content } of this.#inFlight.values()) {
        if (content?.length === bytes.length - end && Buffer.compare(content, bytes.subarray(end)) === 0)
          return Object.assign(message.decode(bytes.subarray(0, end)), { sent });
      }
      return message.decode(bytes);
    };
    const withContent = (wire: ReturnType<typeof decode>): T =>
      Object.assign(project(wire), wire.sent && contentOf(wire.sent));
    this.resource = { ...rest, message: { ...message, encode, decode }, project: withContent };
  }

  send(sent: T, request: (wire: WireObject) => Promise<T>): Promise<T> {
    const wire = padded(toWire(sent));
    this.#inFlight.set(wire, { sent });
    return request(wire).finally(() => this.#inFlight.delete(wire));
  }
}

/** The metadata is field 1, so a message begins with the tag 0x0a and the metadata's length. */
function metadataEnd(bytes: Uint8Array): number {
  const reader = protobuf.Reader.create(bytes);
  return reader.uint32() === 0x0a ? reader.skip(reader.uint32()).pos : 0;
}

function contentOf(object: Published): object {
  if (object.kind === 'Endpoints') return { subsets: object.subsets };
  return { addressType: object.addressType, ports: object.ports, endpoints: object.endpoints };
}

/** Adds the empty strings that the API server's encoder writes, so that both make the same bytes. */
function padded(wire: WireEndpoints & WireSlice): WireObject {
  const subsets = wire.subsets ?? [];
  const addresses = subsets.flatMap((one) => (one.addresses ?? []).concat(one.notReadyAddresses ?? []));
  for (const port of subsets.flatMap(({ ports }) => ports ?? [])) pad(port, ['name']);
  for (const address of addresses) pad(address, ['hostname']);
  for (const { targetRef } of wire.endpoints ?? addresses) pad(targetRef, TARGET_FIELDS);
  return wire;
}

function pad(message: object | null | undefined, fields: readonly string[]): void {
  if (message) for (const field of fields) (message as Record<string, unknown>)[field] ??= '';
}
