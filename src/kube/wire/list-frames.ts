// A protobuf list is `k8s\0`, then an envelope whose field 2 holds the list: its metadata as field 1, and each
// item as a field 2. Cutting it up as it arrives means that no page is ever held whole.
import { DecodeError } from '../errors.ts';
import { FrameReader } from './frames.ts';

export const MAGIC = Buffer.from('k8s\0');

const LENGTH_DELIMITED = 2;
const [FIELD_1, FIELD_2] = [1, 2].map((number) => (number << 3) | LENGTH_DELIMITED);
const MAX_HEADER_BYTES = 6;

/** A field's header is its tag, then the length of its content as a varint. */
function headerAt(bytes: Buffer, start: number): { size: number; contentBytes: number } | undefined {
  let contentBytes = 0;
  for (let size = 1; size < MAX_HEADER_BYTES; size++) {
    const byte = bytes[start + size];
    if (byte === undefined) return undefined;
    contentBytes += (byte & 0x7f) * 128 ** (size - 1);
    if (byte < 0x80 && (bytes.readUInt8(start) & 0x87) === LENGTH_DELIMITED) {
      return { size: size + 1, contentBytes };
    }
  }
  throw new DecodeError('the reply holds no valid protobuf list');
}

export class ListFrames {
  readonly #onMetadata: (bytes: Buffer) => void;
  readonly #onItem: (bytes: Buffer) => void;
  readonly #frames = new FrameReader(this.#sizeAt.bind(this), this.#take.bind(this));
  #part: 'magic' | 'envelope' | 'list' = 'magic';
  #listBytesLeft = 0;

  constructor(onMetadata: (bytes: Buffer) => void, onItem: (bytes: Buffer) => void) {
    this.#onMetadata = onMetadata;
    this.#onItem = onItem;
  }

  /** False for a list that was cut, even between two items. */
  get isComplete(): boolean {
    return this.#part === 'list' && this.#listBytesLeft === 0 && !this.#frames.midFrame;
  }

  push(chunk: Buffer): void {
    this.#frames.push(chunk);
  }

  #sizeAt(bytes: Buffer, start: number): number | undefined {
    if (this.#part === 'magic') return MAGIC.length;
    const header = headerAt(bytes, start);
    const opensList = this.#part === 'envelope' && bytes[start] === FIELD_2;
    return header && header.size + (opensList ? 0 : header.contentBytes);
  }

  #take(frame: Buffer): void {
    if (this.#part === 'magic') {
      if (!frame.equals(MAGIC)) throw new DecodeError('the reply lacks the prefix of Kubernetes protobuf');
      this.#part = 'envelope';
      return;
    }
    const { size = 0, contentBytes = 0 } = headerAt(frame, 0) ?? {};
    if (this.#part === 'envelope' && frame[0] === FIELD_2) {
      this.#part = 'list';
      this.#listBytesLeft = contentBytes;
    } else if (this.#listBytesLeft > 0) {
      this.#listBytesLeft -= frame.length;
      if (frame[0] === FIELD_1) this.#onMetadata(frame.subarray(size));
      else if (frame[0] === FIELD_2) this.#onItem(frame.subarray(size));
    }
  }
}
