import fc from 'fast-check';
import protobuf from 'protobufjs/light.js';
import { expect, test } from 'vitest';
import { POD } from '../../src/cluster/messages.ts';
import { DecodeError } from '../../src/kube/errors.ts';
import { codecFor, JSON_TYPE, PROTOBUF_TYPE } from '../../src/kube/wire/codec.ts';
import { LIST_META } from '../../src/kube/wire/envelopes.ts';
import { FrameReader, lengthPrefixed, MAX_FRAME_BYTES } from '../../src/kube/wire/frames.ts';

const header = (length) => Buffer.from(length.toString(16).padStart(8, '0'), 'hex');
const chunkSizes = fc.array(fc.integer({ min: 1, max: 40 }), { minLength: 1 });

function pushInChunks(reader, bytes, sizes) {
  for (let at = 0, turn = 0; at < bytes.length; turn++)
    reader.push(bytes.subarray(at, (at += sizes[turn % sizes.length])));
}

test.each([
  ['length-prefixed', lengthPrefixed, (content) => Buffer.concat([header(content.length), content])],
  ['lines', 'lines', (content) => Buffer.concat([content, Buffer.from('\n')])],
])('%s: any chunking and any cut gives exactly the whole frames', (_, framing, enframe) => {
  const frame = fc
    .uint8Array({ minLength: 1, maxLength: 60 })
    .map((bytes) => Buffer.from(bytes.map((byte) => (framing === 'lines' && byte === 10 ? 0 : byte))));
  const property = fc.property(fc.array(frame), chunkSizes, fc.nat(30), (frames, sizes, cut) => {
    const framed = frames.map(enframe);
    const whole = Buffer.concat(framed);
    const stream = whole.subarray(0, Math.max(0, whole.length - cut));
    const seen = [];
    const reader = new FrameReader(framing, (one) => seen.push(Buffer.from(one)));
    pushInChunks(reader, stream, sizes);

    const ends = framed.map((_, index) => Buffer.concat(framed.slice(0, index + 1)).length);
    expect(seen).toEqual(framed.filter((_, index) => ends[index] <= stream.length));
    expect(reader.midFrame).toBe(![0, ...ends].includes(stream.length));
  });
  fc.assert(property, { seed: 2, numRuns: 500 });
});

test('an oversized frame is refused before it is buffered', () => {
  const property = fc.property(fc.integer({ min: MAX_FRAME_BYTES + 1, max: 2 ** 32 - 1 }), (length) => {
    expect(() => new FrameReader(lengthPrefixed, () => undefined).push(header(length))).toThrow(
      'over the limit',
    );
  });
  fc.assert(property, { seed: 3 });
  expect(() => new FrameReader('lines', () => undefined).push(Buffer.alloc(MAX_FRAME_BYTES + 1, 32))).toThrow(
    'over the limit',
  );
});

function readPage(type, body, sizes = [body.length]) {
  const seen = [];
  const reader = codecFor(type).page(POD, {
    onMeta: (meta) => seen.push(meta),
    onItem: ({ metadata }) => seen.push(metadata.name),
  });
  pushInChunks(reader, body, sizes);
  reader.end();
  return seen;
}

test('a protobuf list is read in any chunking, and a cut one never passes for a shorter list', () => {
  const fields = (...entries) =>
    entries
      .reduce(
        (writer, [number, bytes]) => writer.uint32((number << 3) | 2).bytes(bytes),
        protobuf.Writer.create(),
      )
      .finish();
  const meta = { resourceVersion: '7', continue: 'next' };
  const podNames = fc.array(fc.string({ maxLength: 200, size: 'max' }));
  const property = fc.property(podNames, chunkSizes, (names, sizes) => {
    const items = names.map((name) => [2, POD.encode({ metadata: { name } })]);
    const list = fields([1, LIST_META.encode(meta)], ...items);
    const body = Buffer.concat([
      Buffer.from('k8s\0'),
      fields([1, fields([2, Buffer.from('PodList')])], [2, list]),
    ]);
    const trailer = fields([3, Buffer.alloc(0)], [4, Buffer.alloc(0)]);
    expect(readPage(PROTOBUF_TYPE, Buffer.concat([body, trailer]), sizes)).toEqual([meta, ...names]);
    for (let length = 0; length < body.length; length++)
      expect(() => readPage(PROTOBUF_TYPE, body.subarray(0, length))).toThrow(DecodeError);
  });
  fc.assert(property, { seed: 5, numRuns: 40 });
});

test.each([JSON_TYPE, PROTOBUF_TYPE])('%s: garbage never passes for an event or an empty list', (type) => {
  const bodies = fc
    .oneof(fc.uint8Array(), fc.constantFrom('', '{}', 'null', 'k8s\0', '{"items":[]}'))
    .map((body) => Buffer.from(body));
  const property = fc.property(bodies, (body) => {
    expect(() => codecFor(type).event(body, POD)).toThrow(DecodeError);
    expect(() => readPage(type, body)).toThrow(DecodeError);
  });
  fc.assert(property, { seed: 4, numRuns: 1000 });
});
