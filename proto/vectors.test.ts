// The golden vectors are what this code writes today, and what clients in other languages test against.

import { expect, test } from "vitest";
import { draftOf } from "../integration/support/drafts.ts";
import { ByteQueue } from "./byte-queue.ts";
import { Reader, Writer, widen } from "./bytes.ts";
import { Kind, Sealer } from "./channel.ts";
import { sodiumCipher } from "./ciphers/sodium.ts";
import { stablelibCipher } from "./ciphers/stablelib.ts";
import { writeClose } from "./close.ts";
import { ordersFlags, readOrders, Streams, writeOrders } from "./data-packet.ts";
import { writeEvidence } from "./evidence.ts";
import { writeSubscription } from "./feed.ts";
import { FrameDecoder, FrameEncoder } from "./frame-codec.ts";
import { FrameLog } from "./frame-log.ts";
import { deriveKeys, writeHello, writeRefusal, writeWelcome } from "./handshake.ts";
import { bytesToHex as hex, hexToBytes } from "./hex.ts";
import { writeMessage } from "./messages.ts";
import { writeRejoin } from "./rejoin.ts";
import { issueSeatToken, parseSeatToken } from "./seat-token.ts";

const counting = (from, length) => Uint8Array.from({ length }, (_, i) => from + i);
const plain = (value) =>
  JSON.parse(JSON.stringify(value, (_, part) => (part instanceof Uint8Array ? hex(part) : part)));

function frameVectors() {
  const seat = (held, more = {}) => ({
    held: hexToBytes(held),
    predicted: false,
    presence: "present",
    settling: [],
    ...more,
  });
  const others = Array(7).fill(seat("0000"));
  const drafts = [
    [seat("0102"), ...others, seat("0000", { presence: "away", predicted: true })],
    [seat("0102"), ...others, seat("0000", { presence: "away", predicted: true })],
    [
      seat("0102", { settling: [hexToBytes("aabb"), undefined, new Uint8Array()] }),
      ...others,
      seat("ff00", { settling: [counting(0, 70)] }),
    ],
    [seat("0000", { presence: "left", predicted: true }), ...others, seat("ff00")],
    [seat("0000", { presence: "left", predicted: true }), ...others, seat("ff00")],
  ];
  const [encoder, decoder, log] = [new FrameEncoder(9, 2), new FrameDecoder(9, 2), new FrameLog()];
  const frames = drafts.map((seats, number) => {
    const [out, offset, refused] = [new Writer(), log.queue.end, []];
    const events = [
      { type: "command", data: hexToBytes("c0de") },
      { type: "kick", seat: 0, reason: "idle" },
    ];
    encoder.write(
      out,
      seats.map(draftOf),
      number === 3 ? events : [],
      number % 4 === 0,
      number === 3 ? hexToBytes("7b7d") : undefined,
    );
    log.add(out.bytes, 0, out.at);
    const withLength = hex(log.queue.view(offset));
    const decoded = decoder.read(log.read(offset), number, (index, command) => refused.push({ seat: index, command }));
    return { withLength, logHashAfter: log.markAt(number + 1).hash, refused, decoded };
  });
  return { seats: 9, heldBytes: 2, keyframeInterval: 4, frames };
}

function fieldsOf(from, body) {
  const [flags, acknowledged] = [body.u8(), body.u24()];
  const gap = flags & 1 ? body.varint() : undefined;
  const fields = {
    flags,
    acknowledged,
    gap,
    orders: from === "worker" ? readOrders(body, flags) : undefined,
    segments: [],
  };
  while (body.left > 0) fields.segments.push({ offset: body.u24(), bytes: body.take(body.varint()) });
  return fields;
}

function packetVectors(cipher, secret, welcome, frames) {
  const messages = [
    { type: "held", bytes: hexToBytes("0102") },
    { type: "stamp", frame: 300 },
    { type: "command", bytes: hexToBytes("aabb") },
    { type: "checksum", frame: 300, value: 0xdeadbeef },
    { type: "hash", frame: 300, value: counting(0x80, 32) },
    { type: "result", frame: 301, value: '{"winner":"猫"}' },
    { type: "void" },
    { type: "device", device: "Pixel 猫", engine: "IL2CPP" },
    { type: "pause", frame: 300 },
    { type: "resume", frame: 301 },
  ].map((message) => {
    const out = new Writer();
    writeMessage(out, message);
    return { ...message, encoded: hex(out.finish()) };
  });
  const packets = [];
  const endOf = (from, sequence, stream = "") => {
    const queue = new ByteQueue().put(hexToBytes(stream));
    const end = new Streams(new Sealer(cipher), welcome.connectionId, deriveKeys(secret, welcome, from), queue, 0);
    end.nextSequence = sequence;
    const send = (packet) => {
      const [kind, body] = [packet[0], end.sealer.out.finish()];
      const fields = kind === Kind.data ? fieldsOf(from, new Reader(body)) : undefined;
      packets.push({ from, kind, sequence: end.nextSequence - 1, fields, body, packet: packet.slice() });
    };
    const data = (flags, orders) => {
      const out = end.beginData(flags);
      if (orders) writeOrders(out, orders);
      end.sendData({ send });
    };
    return Object.assign(end, { queue, send, data });
  };
  const quiet = {
    durableFrames: 300,
    lead: 20,
    echo: 7,
    lateness: 3,
    accept: undefined,
    uploadFrame: 0,
    reload: false,
  };
  const accepting = { ...quiet, accept: { nextCommand: 130, refused: [{ first: 7, count: 2 }] }, uploadFrame: 300 };
  const troubled = { ...quiet, evidenceFrame: 330, pause: { seat: 2, leftMs: 5000 }, mayPause: true };
  endOf("worker", 1).data(ordersFlags(troubled), troubled);
  endOf("client", 0).data(4);
  const worker = endOf("worker", 0, frames[0].withLength + frames[1].withLength);
  worker.data(ordersFlags(accepting), accepting);
  // After four ticks there is nothing to repeat. Then the client names a gap, and the worker has one too.
  for (let i = 0; i < 3; i++) worker.sender.plan(1000);
  worker.data(ordersFlags({ reload: true }), { ...quiet, lead: 255 });
  worker.sender.acknowledge(2, 3);
  worker.receiver.read(new Reader(new Writer().u24(9).varint(1).u8(0).finish()));
  worker.queue.put(hexToBytes(frames[3].withLength));
  worker.data(0, quiet);
  endOf("client", 2 ** 32 + 0x10203, messages[0].encoded + messages[1].encoded + messages[2].encoded).data(6);
  const closing = endOf("worker", 65_535);
  closing.sealer.begin().put(counting(1, 4));
  closing.send(closing.seal(Kind.challenge));
  for (const close of [
    { reason: "ended" },
    { reason: "moved", home: { owner: welcome.owner, udp: ["203.0.113.7:7351"] } },
  ]) {
    writeClose(closing.sealer.begin(), close);
    closing.send(closing.seal(Kind.close));
  }
  return { messages, packets };
}

function vectors(cipher) {
  const seatToken = issueSeatToken(counting(0, 32), {
    matchId: hex(counting(0x10, 16)),
    seat: 3,
    tenure: 1,
    expiresMs: 2_000_000_000_000,
  });
  const { claim, secret, matchId, seat, tenure, expiresMs } = parseSeatToken(seatToken);
  const clientRandom = counting(0x20, 16);
  const hello = {
    clientRandom,
    claim,
    instance: hex(counting(0x30, 8)),
    resuming: true,
    loads: 2,
    head: { frame: 305, hash: 0xa1a2a3a4 },
    durable: { frame: 300, hash: 0xb1b2b3b4 },
  };
  const welcome = {
    clientRandom,
    connectionId: 0x01020304,
    serverRandom: counting(0x40, 16),
    fromFrame: 300,
    owner: { epoch: 2, worker: hex(counting(0x50, 8)) },
  };
  const { send: client, receive: worker } = deriveKeys(secret, welcome, "client");
  const frames = frameVectors();
  const rejoin = {
    match: "{}",
    frame: 4,
    hash: frames.frames[3].logHashAfter,
    continues: true,
    tail: hexToBytes(frames.frames[4].withLength),
  };
  const evidence = { trace: [0xdeadbeef, 7], state: counting(1, 3) };
  return plain({
    varints: [0, 127, 128, 300, 2 ** 32, 2 ** 53 - 1].map((value) => ({
      value,
      encoded: new Writer().varint(value).finish(),
    })),
    widening: [
      [16, 2, 65_535],
      [16, 65_534, 65_537],
      [16, 40_000, 2 ** 32 + 39_000],
      [24, 5, 2 ** 25 - 5],
    ].map(([bits, low, expected]) => ({ bits, low, expected, value: widen(low, 2 ** bits, expected) })),
    token: { seatToken, claim, secret, matchId, seat, tenure, expiry: expiresMs / 1000 },
    hello: { ...hello, packet: writeHello(hello, secret) },
    welcome: { ...welcome, packet: writeWelcome(welcome, secret) },
    refusal: { reason: "behind", packet: writeRefusal(clientRandom, "behind", secret) },
    keys: { client, worker },
    ...packetVectors(cipher, secret, welcome, frames.frames),
    frames,
    rejoin: { ...rejoin, encoded: writeRejoin(rejoin) },
    rejoinWithKeyframe: {
      keyframe: "1f8b00",
      encoded: writeRejoin({ ...rejoin, continues: false, keyframe: hexToBytes("1f8b00") }),
    },
    evidence: { ...evidence, encoded: writeEvidence(evidence) },
    subscription: { ...hello.head, encoded: writeSubscription(seatToken, hello.head) },
  });
}

test("the wire is as the golden vectors say, with either cipher", async () => {
  expect(vectors(stablelibCipher)).toEqual(vectors(sodiumCipher));
  await expect(`${JSON.stringify(vectors(sodiumCipher), null, 1)}\n`).toMatchFileSnapshot("vectors.json");
});
