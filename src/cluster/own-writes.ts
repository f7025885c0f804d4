import protobuf from 'protobufjs/light.js';
import type { ProtobufResource, Resource } from '../kube/resource.ts';
import type { Published } from '../model/objects.ts';
import { toWire } from '../model/published.ts';
import type { WireEndpoints, WireObject, WireSlice } from '../model/wire.ts';

interface Flight<T> {
  readonly sent: T;
  /** The bytes that followed the metadata. */
  content?: Uint8Array;
  /** The reply and the watch bring the same bytes, in either order. */
  answer?: { readonly metadata: Uint8Array; readonly decoded: Decoded<T> };
}

type Decoded<T> = WireObject & { readonly projected?: T };

/**
 * Recognises a write under way when it comes back, by its bytes. Then only the metadata is decoded, and the stored
 * object holds the very addresses that were sent, which share their strings with the pods.
 */
export class OwnWrites<T extends Published> {
  /** For the writes, and for the watch. */
  readonly resource: Resource<T>;
  readonly #flights = new Map<WireObject, Flight<T>>();

  constructor(resource: ProtobufResource<T>) {
    const { message, project } = resource;
    const encode = (wire: WireObject): Uint8Array => {
      const [bytes, flight] = [message.encode(wire), this.#flights.get(wire)];
      if (flight) flight.content = bytes.subarray(metadataEnd(bytes));
      return bytes;
    };
    const decode = (bytes: Uint8Array): Decoded<T> => {
      const end = metadataEnd(bytes);
      const flight = this.#flightWith(bytes.subarray(end));
      if (!flight) return message.decode(bytes);
      const metadata = bytes.subarray(0, end);
      if (!flight.answer || Buffer.compare(flight.answer.metadata, metadata) !== 0) {
        const wire = message.decode(metadata);
        const projected = Object.assign(project(wire), contentOf(flight.sent));
        flight.answer = { metadata, decoded: Object.assign(wire, { projected }) };
      }
      return flight.answer.decoded;
    };
    this.resource = {
      ...resource,
      message: { name: message.name, encode, decode },
      project: (wire: Decoded<T>) => wire.projected ?? project(wire),
    };
  }

  async send(object: T, request: (wire: WireObject) => Promise<T>): Promise<T> {
    const wire = padded(toWire(object));
    this.#flights.set(wire, { sent: object });
    try {
      return await request(wire);
    } finally {
      this.#flights.delete(wire);
    }
  }

  #flightWith(content: Uint8Array): Flight<T> | undefined {
    for (const flight of this.#flights.values())
      if (flight.content?.length === content.length && Buffer.compare(flight.content, content) === 0)
        return flight;
    return undefined;
  }
}

/** Field 1, length-delimited. */
const METADATA_TAG = 0x0a;

function metadataEnd(bytes: Uint8Array): number {
  const reader = protobuf.Reader.create(bytes);
  return reader.uint32() === METADATA_TAG ? reader.skip(reader.uint32()).pos : 0;
}

function contentOf(object: Published): object {
  if (object.kind === 'Endpoints') return { subsets: object.subsets };
  return { addressType: object.addressType, ports: object.ports, endpoints: object.endpoints };
}

/** Adds the empty strings that the API server's encoder writes, so that both make the same bytes. */
function padded(wire: WireEndpoints & WireSlice): WireObject {
  const padTarget = ({ targetRef }: { targetRef?: object | null | undefined }): void =>
    pad(targetRef, ['namespace', 'uid', 'apiVersion', 'resourceVersion', 'fieldPath']);
  wire.endpoints?.forEach(padTarget);
  for (const { addresses, notReadyAddresses, ports } of wire.subsets ?? []) {
    for (const port of ports ?? []) pad(port, ['name']);
    for (const address of [...(addresses ?? []), ...(notReadyAddresses ?? [])]) {
      pad(address, ['hostname']);
      padTarget(address);
    }
  }
  return wire;
}

function pad(message: object | null | undefined, fields: readonly string[]): void {
  if (message) for (const field of fields) (message as Record<string, unknown>)[field] ??= '';
}
