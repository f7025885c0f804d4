import fc from 'fast-check';
import { expect, test } from 'vitest';
import { codecFor, JSON_TYPE, PROTOBUF_TYPE } from '../../src/kube/codec.ts';
import { DecodeError } from '../../src/kube/errors.ts';
import { FrameReader, MAX_FRAME_BYTES } from '../../src/kube/frames.ts';

const header = (length) => Buffer.from(length.toString(16).padStart(8, '0'), 'hex');
const FRAMINGS = {
  'length-prefixed': (frame) => Buffer.concat([header(frame.length), frame]),
  lines: (frame) => Buffer.concat([frame, Buffer.from('\n')]),
};

test.each(Object.keys(FRAMINGS))('%s: any chunking and any cut gives exactly the whole frames', (framing) => {
  const frame = fc
    .uint8Array({ minLength: 1, maxLength: 60 })
    .map((bytes) => Buffer.from(bytes.map((byte) => (framing === 'lines' && byte === 10 ? 0 : byte))));
  const property = fc.property(
    fc.array(frame),
    fc.array(fc.integer({ min: 1, max: 40 }), { minLength: 1 }),
    fc.nat(30),
    (frames, sizes, cut) => {
      const framed = frames.map(FRAMINGS[framing]);
      const whole = Buffer.concat(framed);
      const stream = whole.subarray(0, Math.max(0, whole.length - cut));
      const seen = [];
      const reader = new FrameReader(framing, (one) => seen.push(Buffer.from(one)));
      for (let at = 0, turn = 0; at < stream.length; turn++)
        reader.push(stream.subarray(at, (at += sizes[turn % sizes.length])));

      const ends = framed.map((_, index) => Buffer.concat(framed.slice(0, index + 1)).length);
      expect(seen).toEqual(frames.filter((_, index) => ends[index] <= stream.length));
      expect(reader.midFrame).toBe(![0, ...ends].includes(stream.length));
    },
  );
  fc.assert(property, { seed: 2, numRuns: 500 });
});

test('an oversized frame is refused before it is buffered', () => {
  const property = fc.property(fc.integer({ min: MAX_FRAME_BYTES + 1, max: 2 ** 32 - 1 }), (length) => {
    expect(() => new FrameReader('length-prefixed', () => undefined).push(header(length))).toThrow(
      'over the limit',
    );
  });
  fc.assert(property, { seed: 3 });
  expect(() => new FrameReader('lines', () => undefined).push(Buffer.alloc(MAX_FRAME_BYTES + 1, 32))).toThrow(
    'over the limit',
  );
});

test.each([JSON_TYPE, PROTOBUF_TYPE])('%s: garbage never passes for an event or an empty list', (type) => {
  const bodies = fc
    .oneof(fc.uint8Array(), fc.constantFrom('', '{}', 'null', 'k8s\0', '{"items":[]}'))
    .map((body) => Buffer.from(body));
  const property = fc.property(bodies, (body) => {
    expect(() => codecFor(type).event(body, 'Pod')).toThrow(DecodeError);
    expect(() => codecFor(type).page(body, 'Pod')).toThrow(DecodeError);
  });
  fc.assert(property, { seed: 4, numRuns: 1000 });
});
