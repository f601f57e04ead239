import fc from "fast-check";
import { expect, test } from "vitest";
import { seededRandom } from "../testing/random.ts";
import { ByteQueue } from "./byte-queue.ts";
import { Malformed, Reader, Writer } from "./bytes.ts";
import { StreamReceiver, StreamSender } from "./stream.ts";

const SPACE = 1100;

function pair() {
  const queue = new ByteQueue();
  const [sender, receiver, got] = [new StreamSender(queue, 0), new StreamReceiver(), []];
  return {
    sender,
    receiver,
    got,
    add: (bytes) => queue.varint(bytes.length).put(bytes),
    tick() {
      const packets = [];
      queue.dropBefore(sender.confirmed);
      sender.plan(4 * SPACE);
      for (let more = true; more; ) {
        const out = new Writer();
        more = sender.write(out, SPACE);
        packets.push(out.finish());
      }
      return packets;
    },
    deliver(packet) {
      receiver.read(new Reader(packet));
      for (const record = new Reader(); receiver.next(record, 1e6); ) got.push(record.take(record.left));
    },
    acknowledge: () => sender.acknowledge(receiver.received % 2 ** 24, receiver.gapBytes),
  };
}

test("records arrive whole, once and in order, whatever the link does", () => {
  const sizes = fc.array(fc.oneof(fc.nat(20), fc.nat(9000)), { maxLength: 60 });
  fc.assert(
    fc.property(sizes, fc.nat(), fc.nat(60), fc.nat(12), (lengths, seed, lossPercent, delayTicks) => {
      const [random, link, due] = [seededRandom(seed), pair(), []];
      const records = lengths.map((length, i) => Uint8Array.from({ length }, (_, j) => i * 7 + j));
      const later = (tick, call) => {
        for (let copies = 1 + Number(random() < 0.1); copies > 0; copies--)
          if (random() * 100 >= lossPercent) due.push({ at: tick + random() * delayTicks, call });
      };
      for (let tick = 0; tick < 5000 && link.got.length < records.length; tick++) {
        if (records[tick]) link.add(records[tick]);
        const packets = link.tick();
        expect(packets.length).toBeLessThanOrEqual(4);
        for (const packet of packets) later(tick, () => link.deliver(packet));
        const { received, gapBytes } = link.receiver;
        later(tick, () => link.sender.acknowledge(received, gapBytes));
        for (const event of due.splice(0)) event.at <= tick ? event.call() : due.push(event);
      }
      expect(Buffer.concat(link.got).equals(Buffer.concat(records))).toBe(true);
      expect(link.got.map(({ length }) => length)).toEqual(lengths);
    }),
    { seed: 1, numRuns: 200 },
  );
});

test("three lost packets in a row cost no round trip, and a fourth is filled once the gap is named", () => {
  for (const lost of [3, 4]) {
    const link = pair();
    for (let i = 0; i <= lost; i++) {
      link.add(Uint8Array.of(i));
      const [packet] = link.tick();
      if (i === lost) link.deliver(packet);
    }
    expect(link.got).toHaveLength(lost === 3 ? 4 : 0);
    link.acknowledge();
    link.deliver(link.tick()[0]);
    expect(link.got).toHaveLength(lost + 1);
  }
});

test("what is acknowledged is not sent again", () => {
  const link = pair();
  link.add(new Uint8Array(50));
  link.deliver(link.tick()[0]);
  link.acknowledge();
  expect(link.tick()).toEqual([new Uint8Array()]);
});

test("a peer cannot acknowledge the unsent, write outside the window, or announce a huge record", () => {
  expect(() => pair().sender.acknowledge(1, 0)).toThrow(Malformed);
  expect(() => pair().deliver(new Writer().u24(300_000).varint(1).u8(0).finish())).toThrow("outside the window");
  expect(() =>
    pair().deliver(
      new Writer()
        .u24(0)
        .varint(4)
        .varint(2 ** 22)
        .finish(),
    ),
  ).toThrow("over the limit");
});

test("streams that are read in turns keep their own bytes, whether or not one is left with part of a record", () => {
  fc.assert(
    fc.property(fc.array(fc.tuple(fc.nat(2), fc.nat(3000)), { maxLength: 30 }), (sends) => {
      const links = [pair(), pair(), pair()].map((link) => ({ ...link, sent: [], packets: [] }));
      for (const [i, [which, length]] of sends.entries()) {
        const { sent, add, packets, tick } = links[which];
        sent.push(Buffer.alloc(length, i));
        add(sent.at(-1));
        packets.push(...tick());
      }
      while (links.some(({ packets }) => packets.length > 0))
        for (const { packets, deliver } of links) if (packets[0]) deliver(packets.shift());
      const texts = (records) => records.map((record) => Buffer.from(record).toString("latin1"));
      for (const { got, sent } of links) expect(texts(got)).toEqual(texts(sent));
    }),
    { seed: 1 },
  );
});
