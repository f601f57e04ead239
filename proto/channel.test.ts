import { expect, test } from "vitest";
import { Channel, Kind, Sealer } from "./channel.ts";
import { sodiumCipher } from "./ciphers/sodium.ts";

function pair() {
  const [a, b] = [new Uint8Array(32).fill(1), new Uint8Array(32).fill(2)];
  const sender = new Channel(new Sealer(sodiumCipher), 7, { send: a, receive: b });
  const receiver = new Channel(new Sealer(sodiumCipher), 7, { send: b, receive: a });
  const seal = () => {
    sender.sealer.begin().u32(42);
    return sender.seal(Kind.data).slice();
  };
  return { sender, receiver, seal, open: (packet, end = receiver) => end.open(packet, 0, packet.length) };
}

test("each packet opens once, also out of order, until it leaves the window", () => {
  const { seal, open } = pair();
  const packets = Array.from({ length: 40 }, seal);
  const order = [1, 0, 1, 0, 33, 2, 1, 2, 39, 7, 8];
  expect(order.map((i) => open(packets[i])).join(" ")).toBe(
    "newest late replayed replayed newest late replayed replayed newest replayed late",
  );
});

test("a change to the kind, the sequence number, the body or the tag is caught, and so is a reflection", () => {
  const { sender, seal, open } = pair();
  const packet = seal();
  for (const at of [0, ...packet.keys()].filter((i) => i === 0 || i > 4))
    expect(open(packet.map((byte, i) => (i === at ? byte ^ 1 : byte)))).toBe("forged");
  expect(open(packet, sender)).toBe("forged");
  expect(open(packet)).toBe("newest");
});

test.each([2 ** 16, 2 ** 31, 2 ** 32, 2 ** 48])(
  "sequence numbers pass %i, and an old packet with the same low bits fails",
  (edge) => {
    const { sender, receiver, seal, open } = pair();
    const first = seal();
    sender.nextSequence = edge - 2;
    receiver.newestSequence = edge - 3;
    expect([open(seal()), open(seal()), open(first), open(seal()), open(seal())]).toEqual([
      "newest",
      "newest",
      "forged",
      "newest",
      "newest",
    ]);
    expect(receiver.newestSequence).toBe(edge + 1);
  },
);

test("each of many channels keeps its own keys", () => {
  const sealer = new Sealer(sodiumCipher);
  const channel = (send, receive) =>
    new Channel(sealer, 7, { send: new Uint8Array(32).fill(send), receive: new Uint8Array(32).fill(receive) });
  const senders = Array.from({ length: 50 }, (_, i) => channel(i, 100 + i));
  const receivers = senders.map((_, i) => channel(200 + i, i));
  const openers = senders.map((sender) => {
    sealer.begin().u32(42);
    const packet = sender.seal(Kind.data).slice();
    return receivers.flatMap((receiver, i) => (receiver.open(packet, 0, packet.length) === "newest" ? [i] : []));
  });
  expect(openers).toEqual(senders.map((_, i) => [i]));
});
