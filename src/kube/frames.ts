import { DecodeError } from './errors.ts';

/** Several times what etcd will store. Anything longer is a stream that has lost its place. */
export const MAX_FRAME_BYTES = 16 * 1024 * 1024;

/** Cuts a watch's byte stream into frames, however the network chunks it. */
export class FrameReader {
  readonly #framing: 'length-prefixed' | 'lines';
  readonly #onFrame: (frame: Buffer) => void;
  #chunks: Buffer[] = [];
  #buffered = 0;
  /** Nothing is copied until this many bytes are here, which keeps a large frame linear. */
  #needed = 0;

  constructor(framing: 'length-prefixed' | 'lines', onFrame: (frame: Buffer) => void) {
    this.#framing = framing;
    this.#onFrame = onFrame;
  }

  /** At the end of a stream: its last frame was cut. */
  get midFrame(): boolean {
    return this.#buffered > 0;
  }

  push(chunk: Buffer): void {
    this.#chunks.push(chunk);
    this.#buffered += chunk.length;
    if (this.#framing === 'lines' && !chunk.includes(0x0a)) return checkSize(this.#buffered);
    if (this.#buffered < this.#needed) return;
    const bytes = this.#chunks.length === 1 ? chunk : Buffer.concat(this.#chunks);
    const used = this.#framing === 'lines' ? this.#readLines(bytes) : this.#readPrefixed(bytes);
    this.#buffered = bytes.length - used;
    this.#chunks = this.#buffered > 0 ? [bytes.subarray(used)] : [];
  }

  #readPrefixed(bytes: Buffer): number {
    for (let start = 0; ; start += this.#needed) {
      this.#needed = 4;
      if (bytes.length - start < 4) return start;
      const length = bytes.readUInt32BE(start);
      checkSize(length);
      this.#needed += length;
      if (bytes.length - start < this.#needed) return start;
      this.#onFrame(bytes.subarray(start + 4, start + this.#needed));
    }
  }

  #readLines(bytes: Buffer): number {
    let start = 0;
    for (let end; (end = bytes.indexOf(0x0a, start)) >= 0; start = end + 1) {
      if (end > start) this.#onFrame(bytes.subarray(start, end));
    }
    return start;
  }
}

function checkSize(length: number): void {
  if (length > MAX_FRAME_BYTES) {
    throw new DecodeError(`a watch frame of ${length} bytes is over the limit of ${MAX_FRAME_BYTES}`);
  }
}
