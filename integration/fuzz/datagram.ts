// All that crosses the network in a format of our own. An input's first byte chooses the decoder.
import assert from "node:assert/strict";
import { Malformed, Writer } from "../../proto/bytes.ts";
import { writeClose } from "../../proto/close.ts";
import { readEvidence, writeEvidence } from "../../proto/evidence.ts";
import { readSubscription, writeSubscription } from "../../proto/feed.ts";
import { FrameEncoder } from "../../proto/frame-codec.ts";
import { BEGINNING, FrameLog } from "../../proto/frame-log.ts";
import { type Message, writeMessage } from "../../proto/messages.ts";
import { readRejoin, writeRejoin } from "../../proto/rejoin.ts";
import { draftOf } from "../support/drafts.ts";
import { AtClient, ClientEnd, readFrames, token } from "./client-end.ts";
import { readSteps, step } from "./script.ts";
import { unless } from "./target.ts";
import { AtWorker, WorkerEnd } from "./worker-end.ts";

const DECODERS = {
  worker: (bytes) => new WorkerEnd(false).play(readSteps(bytes)),
  strictWorker: (bytes) => new WorkerEnd(true).play(readSteps(bytes)),
  client: (bytes) => new ClientEnd().play(readSteps(bytes)),
  frames: (bytes) =>
    unless(Malformed, () =>
      readFrames(new FrameLog(BEGINNING, bytes.subarray(2)), 1 + ((bytes[0] ?? 0) % 64), (bytes[1] ?? 0) % 65),
    ),
  rejoin(bytes) {
    // Its caller takes any error for an answer that is not a gateway's.
    const rejoin = unless(SyntaxError, () => unless(Malformed, () => readRejoin(bytes)));
    if (rejoin) unless(Malformed, () => readFrames(new FrameLog(BEGINNING, rejoin.tail), 2, 1));
  },
  evidence(bytes) {
    const evidence = unless(Malformed, () => readEvidence(bytes));
    if (evidence) assert.equal(Buffer.compare(writeEvidence(evidence), bytes), 0);
  },
  subscription: (bytes) => unless(Malformed, () => readSubscription(bytes)),
} satisfies Record<string, (bytes: Uint8Array) => unknown>;
const NAMES = Object.keys(DECODERS) as (keyof typeof DECODERS)[];

export function fuzz(input: Uint8Array): void {
  DECODERS[NAMES[(input[0] ?? 0) % NAMES.length]!](new Uint8Array(input.subarray(1)));
}

function written(write: (out: Writer) => void): Uint8Array {
  const out = new Writer();
  write(out);
  return out.finish();
}

/** Two seats play, report, pause and agree on a result. */
export function matchScript(): number[] {
  const say = (...messages: Message[]): number[] =>
    [0, 8].flatMap((seat) =>
      messages.flatMap((message) =>
        step(AtWorker.record + seat, written((out) => writeMessage(out, message)).subarray(1)),
      ),
    );
  const wait = (ticks: number): number[] => [...step(AtWorker.tick + 16 * (ticks - 1)), ...step(AtWorker.store)];
  const bytes = Uint8Array.of(7);
  return [
    ...say({ type: "device", device: "a", engine: "b" }, { type: "stamp", frame: 3 }, { type: "held", bytes }),
    ...wait(16),
    ...say({ type: "command", bytes }, { type: "void" }, { type: "checksum", frame: 2, value: 5 }),
    ...wait(16),
    ...say({ type: "hash", frame: 30, value: new Uint8Array(32) }, { type: "pause", frame: 30 }),
    ...wait(2),
    ...say({ type: "resume", frame: 40 }, { type: "result", frame: 4, value: '{"winner":0}' }),
    ...wait(3),
  ];
}

export function seeds(): Uint8Array[] {
  const held = Uint8Array.of(1);
  const draft = draftOf({ held, predicted: true, presence: "away", settling: [held, undefined] });
  const events = [
    { type: "kick", seat: 0, reason: "" },
    { type: "command", data: held },
  ] as const;
  const frame = written((out) => new FrameEncoder(2, 1).write(out, [draft, draft], events, true, held));
  const tail = Uint8Array.of(frame.length, ...frame, 1, 0);
  const home = { owner: { epoch: 2, worker: "11".repeat(8) }, udp: ["[::1]:2"] };
  const moved = written((out) => writeClose(out, { reason: "moved", home }));
  const everyOrder = [126, 0, 0, 0, 1, 2, 3, 0, 1, 0, 1, 30, 30, 0, 9, 4, 0, 0, 2, 1, 0];
  const inputs: [keyof typeof DECODERS, Iterable<number>][] = [
    ["worker", matchScript()],
    ["strictWorker", matchScript()],
    [
      "worker",
      [...step(AtWorker.signedHello, new Uint8Array(20)), ...step(AtWorker.data + 240, [6, 0, 0, 0, 9, 0, 0, 1, 6])],
    ],
    ["worker", [...step(AtWorker.raw, new Uint8Array(77).fill(1)), ...step(AtWorker.sealed + 32, [1, 2, 3, 4])]],
    ["client", [...step(AtClient.data, everyOrder), ...step(AtClient.command, held), ...step(AtClient.tick)]],
    ["client", [...step(AtClient.frame, frame), ...step(AtClient.close, moved), ...step(AtClient.frame, [0])]],
    ["client", [...step(AtClient.signedReply + 8, [3]), ...step(AtClient.signedReply, new Uint8Array(36).fill(1))]],
    ["frames", [1, 1, ...tail]],
    ["rejoin", writeRejoin({ match: "{}", ...BEGINNING, continues: false, keyframe: held, tail })],
    ["evidence", writeEvidence({ trace: [1, 2], state: held })],
    ["subscription", writeSubscription(token.text, BEGINNING)],
  ];
  return inputs.map(([name, bytes]) => Uint8Array.of(NAMES.indexOf(name), ...bytes));
}
