import { DecodeError } from '../errors.ts';

/** This is several times what etcd will store. A longer frame means that the stream is corrupt. */
export const MAX_FRAME_BYTES = 16 * 1024 * 1024;

/** The size of the frame at `start`, header included. Undefined until enough of the header is there. */
export type FrameSize = (bytes: Buffer, start: number) => number | undefined;
export type Framing = FrameSize | 'lines';

export const LENGTH_PREFIX_BYTES = 4;

export const lengthPrefixed: FrameSize = (bytes, start) =>
  bytes.length - start < LENGTH_PREFIX_BYTES ? undefined : LENGTH_PREFIX_BYTES + bytes.readUInt32BE(start);

/** Cuts a byte stream into frames, however the network chunks it. */
export class FrameReader {
  readonly #framing: Framing;
  readonly #onFrame: (frame: Buffer) => void;
  #chunks: Buffer[] = [];
  #buffered = 0;
  /** Nothing is copied until this many bytes have arrived, so that a large frame takes linear time. */
  #needed = 0;

  constructor(framing: Framing, onFrame: (frame: Buffer) => void) {
    this.#framing = framing;
    this.#onFrame = onFrame;
  }

  /** Whether a frame is incomplete. At the end of a stream, this means that the stream was cut off. */
  get midFrame(): boolean {
    return this.#buffered > 0;
  }

  push(chunk: Buffer): void {
    const framing = this.#framing;
    this.#chunks.push(chunk);
    this.#buffered += chunk.length;
    if (framing === 'lines' && !chunk.includes(0x0a)) return checkSize(this.#buffered);
    if (this.#buffered < this.#needed) return;
    const bytes = this.#chunks.length === 1 ? chunk : Buffer.concat(this.#chunks);
    const used = framing === 'lines' ? this.#readLines(bytes) : this.#readSized(bytes, framing);
    this.#buffered = bytes.length - used;
    this.#chunks = this.#buffered > 0 ? [bytes.subarray(used)] : [];
  }

  #readSized(bytes: Buffer, sizeAt: FrameSize): number {
    for (let start = 0; ; start += this.#needed) {
      this.#needed = sizeAt(bytes, start) ?? bytes.length - start + 1;
      checkSize(this.#needed);
      if (bytes.length - start < this.#needed) return start;
      this.#onFrame(bytes.subarray(start, start + this.#needed));
    }
  }

  #readLines(bytes: Buffer): number {
    let start = 0;
    for (let end; (end = bytes.indexOf(0x0a, start)) >= 0; start = end + 1) {
      if (end > start) this.#onFrame(bytes.subarray(start, end + 1));
    }
    return start;
  }
}

function checkSize(length: number): void {
  if (length > MAX_FRAME_BYTES) {
    throw new DecodeError(`a frame of ${length} bytes is over the limit of ${MAX_FRAME_BYTES}`);
  }
}
