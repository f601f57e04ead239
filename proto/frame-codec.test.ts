import fc from "fast-check";
import { expect, test } from "vitest";
import { draftOf } from "../integration/support/drafts.ts";
import { Malformed, Reader, Writer } from "./bytes.ts";
import { FrameDecoder, FrameEncoder } from "./frame-codec.ts";
import { FrameLog } from "./frame-log.ts";
import { FrameReader } from "./frame-reader.ts";

const matches = fc.tuple(fc.integer({ min: 1, max: 64 }), fc.nat(3)).chain(([seats, heldBytes]) => {
  const seat = fc.record({
    held: fc.uint8Array({ minLength: heldBytes, maxLength: heldBytes, max: 1 }),
    predicted: fc.boolean(),
    presence: fc.constantFrom("present", "away", "left"),
    settling: fc.array(fc.option(fc.uint8Array({ maxLength: 200 }), { nil: undefined }), { maxLength: 2 }),
  });
  const frames = fc.array(fc.array(seat, { minLength: seats, maxLength: seats }), { minLength: 6, maxLength: 8 });
  return fc.record({ seats: fc.constant(seats), heldBytes: fc.constant(heldBytes), frames });
});

test("frames read back as written from any base frame, with the same log hash and command counts", () => {
  fc.assert(
    fc.property(matches, fc.constantFrom(0, 4), fc.nat(1), ({ seats, heldBytes, frames }, from, skipped) => {
      const [encoder, log] = [new FrameEncoder(seats, heldBytes), new FrameLog()];
      for (const [number, drafts] of frames.entries()) {
        const out = new Writer();
        encoder.write(out, drafts.map(draftOf), [], number % 4 === 0);
        log.add(out.bytes, 0, out.at);
      }
      const tail = new FrameLog(log.markAt(from), log.queue.view(log.seek(from).offset));
      const decoder = new FrameReader(tail, { seats, heldBytes, keyframeInterval: 4 }, from + skipped);
      expect(tail.markAt(frames.length)).toEqual(log.markAt(frames.length));
      for (const drafts of frames.slice(from + skipped)) {
        const expected = drafts.map(({ held, predicted, presence, settling }) => ({
          held,
          predicted,
          presence,
          commands: settling.filter(Boolean),
        }));
        expect(decoder.next().seats).toEqual(expected);
      }
      expect(decoder.seats).toEqual(encoder.seats);
    }),
    { seed: 1, numRuns: 40 },
  );
});

test("a frame in which nothing changes is one byte", () => {
  const encoder = new FrameEncoder(10, 4);
  const drafts = Array(10).fill(
    draftOf({ held: Uint8Array.of(1, 2, 3, 4), predicted: true, presence: "away", settling: [] }),
  );
  encoder.write(new Writer(), drafts, [], true);
  const out = new Writer();
  encoder.write(out, drafts, []);
  expect(out.finish()).toEqual(Uint8Array.of(0));
});

test("any bytes either read as a frame or are called malformed", () => {
  fc.assert(
    fc.property(fc.uint8Array({ maxLength: 40 }), (bytes) => {
      try {
        expect(new FrameDecoder(3, 1).read(new Reader(bytes), 0).seats).toHaveLength(3);
      } catch (error) {
        expect(error).toBeInstanceOf(Malformed);
      }
    }),
    { seed: 1, numRuns: 2000 },
  );
});

test("a varint has one form", () => {
  fc.assert(
    fc.property(fc.maxSafeNat(), (value) => new Reader(new Writer().varint(value).finish()).varint() === value),
    { seed: 1 },
  );
  for (const bytes of [[0x80, 0], [0x80], Array(9).fill(0xff), [...Array(7).fill(0xff), 0x7f]])
    expect(() => new Reader(Uint8Array.from(bytes)).varint()).toThrow(Malformed);
});
