// The golden vectors are what this code writes today, and what clients in other languages test against.
import { bytesToHex as hex, hexToBytes } from "@noble/hashes/utils.js";
import { expect, test } from "vitest";
import { ByteQueue } from "./byte-queue.ts";
import { Writer, widen } from "./bytes.ts";
import { Kind, Sealer } from "./channel.ts";
import { nobleCipher } from "./ciphers/noble.ts";
import { sodiumCipher } from "./ciphers/sodium.ts";
import { ordersFlags, Streams, writeOrders } from "./data-packet.ts";
import { FrameDecoder, FrameEncoder } from "./frame-codec.ts";
import { FrameLog } from "./frame-log.ts";
import { deriveKeys, writeHello, writeRefusal, writeWelcome } from "./handshake.ts";
import { writeMessage } from "./messages.ts";
import { issueSeatToken, parseSeatToken } from "./seat-token.ts";

const counting = (from, length) => Uint8Array.from({ length }, (_, i) => from + i);
const plain = (value) =>
  JSON.parse(JSON.stringify(value, (_, part) => (part instanceof Uint8Array ? hex(part) : part)));

function frameVectors() {
  const seat = (held, more = {}) => ({
    held: hexToBytes(held),
    heldTouched: true,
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
    encoder.write(
      out,
      seats,
      number === 3 ? [{ type: "command", data: hexToBytes("c0de") }] : [],
      number % 4 === 0 ? log.hash : undefined,
    );
    log.add(out.bytes, 0, out.at);
    const withLength = hex(log.queue.view(offset));
    const decoded = decoder.read(log.shift(), number, (index, command) => refused.push({ seat: index, command }));
    return { withLength, logHashAfter: log.hash, refused, decoded };
  });
  return { seats: 9, heldBytes: 2, frames };
}

function packetVectors(cipher, secret, welcome, frames) {
  const messages = [
    { type: "held", bytes: hexToBytes("0102") },
    { type: "stamp", frame: 300 },
    { type: "command", bytes: hexToBytes("aabb") },
    { type: "checksum", frame: 300, value: 0xdeadbeef },
    { type: "hash", frame: 300, value: counting(0x80, 32) },
    { type: "result", frame: 301, value: '{"winner":"猫"}' },
  ].map((message) => {
    const out = new Writer();
    writeMessage(out, message);
    return { ...message, encoded: hex(out.finish()) };
  });
  const packets = [];
  const send = (from, sequence, kind, stream, write) => {
    const sealer = new Sealer(cipher);
    const end = new Streams(
      sealer,
      welcome.connectionId,
      deriveKeys(secret, welcome, from),
      new ByteQueue().put(hexToBytes(stream)),
      0,
    );
    const path = {
      send: (packet) => packets.push({ from, kind, sequence, body: sealer.out.finish(), packet: packet.slice() }),
    };
    end.nextSequence = sequence;
    write(end, sealer);
    if (kind === Kind.data) end.sendData(path);
    else path.send(end.seal(kind));
  };
  const orders = {
    durableFrames: 300,
    lead: 20,
    lateness: 3,
    accept: { nextCommand: 130, refused: [7, 129] },
    uploadFrame: 300,
    reload: false,
  };
  send("client", 0, Kind.data, "", (end) => end.beginData(4));
  send("worker", 0, Kind.data, frames[0].withLength + frames[1].withLength, (end) =>
    writeOrders(end.beginData(ordersFlags(orders)), orders),
  );
  send(
    "client",
    2 ** 32 + 0x10203,
    Kind.data,
    messages
      .slice(0, 3)
      .map(({ encoded }) => encoded)
      .join(""),
    (end) => end.beginData(6),
  );
  send("worker", 65_536, Kind.challenge, "", (_, sealer) => sealer.begin().put(counting(1, 4)));
  send("worker", 65_537, Kind.close, "", (_, sealer) => sealer.begin().u8(9));
  return { messages, packets };
}

function vectors(cipher) {
  const seatToken = issueSeatToken(counting(0, 32), {
    matchId: hex(counting(0x10, 16)),
    seat: 3,
    expiresMs: 2_000_000_000_000,
  });
  const { claim, secret, matchId, seat, expiresMs } = parseSeatToken(seatToken);
  const clientRandom = counting(0x20, 16);
  const hello = { clientRandom, claim, instance: hex(counting(0x30, 8)), resuming: true, loads: 2, fromFrame: 300 };
  const welcome = {
    clientRandom,
    connectionId: 0x01020304,
    serverRandom: counting(0x40, 16),
    owner: { epoch: 2, worker: hex(counting(0x50, 8)) },
  };
  const { send: client, receive: worker } = deriveKeys(secret, welcome, "client");
  const frames = frameVectors();
  return plain({
    varints: [0, 127, 128, 300, 2 ** 32, 2 ** 53 - 1].map((value) => ({
      value,
      encoded: new Writer().varint(value).finish(),
    })),
    widening: [
      [2, 65_535],
      [65_534, 65_537],
      [40_000, 2 ** 32 + 39_000],
    ].map(([low, expected]) => ({ bits: 16, low, expected, value: widen(low, 2 ** 16, expected) })),
    token: { seatToken, claim, secret, matchId, seat, expiresMs },
    hello: { ...hello, packet: writeHello(hello, secret) },
    welcome: { ...welcome, packet: writeWelcome(welcome, secret) },
    refusal: { reason: "behind", packet: writeRefusal(clientRandom, "behind", secret) },
    keys: { client, worker },
    ...packetVectors(cipher, secret, welcome, frames.frames),
    frames,
  });
}

test("the wire is as the golden vectors say, with either cipher", async () => {
  expect(vectors(nobleCipher)).toEqual(vectors(sodiumCipher));
  await expect(`${JSON.stringify(vectors(sodiumCipher), null, 1)}\n`).toMatchFileSnapshot("vectors.json");
});
