// The records of the stream from a client to its room:
//
//   length varint | type u8 | payload
//
//   0 command   its bytes; commands are numbered by their order, from the accept's next command
//   1 held      heldBytes bytes
//   2 stamp     frame varint: when the inputs that follow were given
//   3 checksum  frames stepped varint | CRC-32 of the saved state u32
//   4 hash      frames stepped varint | SHA-256 of the saved state (32)
//   5 result    frames stepped varint | JSON text, UTF-8
//   6 void      nothing: it uses up a command's number, and counts as refused
//   7 device    length varint | the device's name | the engine's name, both UTF-8
//   8 pause     frame varint: how many frames the client had when its player asked
//   9 resume    frame varint: the same
//  10 health    round trip ms varint | buffer frames varint | peak backlog varint | rejoin ms varint
import { Malformed, type Reader, Writer } from "./bytes.ts";
import { MAX_RESULT_BYTES } from "./limits.ts";

export const MAX_MESSAGE_BYTES = MAX_RESULT_BYTES + 16;

export type Report =
  | { readonly type: "checksum"; readonly frame: number; readonly value: number }
  | { readonly type: "hash"; readonly frame: number; readonly value: Uint8Array }
  | { readonly type: "result"; readonly frame: number; readonly value: string };

/** What a client runs on, in its own words, for desync reports. */
export interface DeviceInfo {
  readonly device: string;
  readonly engine: string;
}

/** How the match goes for a client, by its own account, since it last said. */
export interface Health {
  readonly roundTripMs: number;
  readonly bufferFrames: number;
  readonly peakBacklog: number;
  /** How long it took to get back in, if it had to; else 0. */
  readonly rejoinMs: number;
}

/** Characters of each name. The rest is cut off. */
const MAX_NAME_LENGTH = 128;

/** One that has been read points into its record, so whoever keeps the bytes must copy them. */
export interface Input {
  readonly type: "command" | "held";
  readonly bytes: Uint8Array;
  readonly start?: number;
  readonly end?: number;
}

export type Message =
  | ({ readonly type: "device" } & DeviceInfo)
  | ({ readonly type: "health" } & Health)
  | Input
  | { readonly type: "stamp" | "pause" | "resume"; readonly frame: number }
  | { readonly type: "void" }
  | Report;

const TYPES = [
  "command",
  "held",
  "stamp",
  "checksum",
  "hash",
  "result",
  "void",
  "device",
  "pause",
  "resume",
  "health",
] as const;

/** A record's length goes first, so it is drafted here. */
const draft = /* @__PURE__ */ new Writer();

export function writeMessage(out: Writer, message: Message): void {
  draft.at = 0;
  const record = draft.u8(TYPES.indexOf(message.type));
  if ("frame" in message) record.varint(message.frame);
  else if ("bytes" in message) record.put(message.bytes, message.start, message.end);
  if (message.type === "checksum") record.u32(message.value);
  else if (message.type === "hash") record.put(message.value);
  else if (message.type === "result") record.put(new TextEncoder().encode(message.value));
  else if (message.type === "health")
    for (const value of [message.roundTripMs, message.bufferFrames, message.peakBacklog, message.rejoinMs])
      record.varint(Math.round(value));
  else if (message.type === "device") {
    const [device, engine] = [message.device, message.engine].map((name) =>
      new TextEncoder().encode(name.slice(0, MAX_NAME_LENGTH)),
    );
    record.varint(device!.length).put(device!).put(engine!);
  }
  out.varint(record.at).put(record.bytes, 0, record.at);
}

const input = { type: "held" as Input["type"], bytes: undefined as unknown as Uint8Array, start: 0, end: 0 };
const moment = { type: "stamp" as "stamp" | "pause" | "resume", frame: 0 };

/** The message is valid until the next call: the commonest kinds are not allocated. */
export function readMessage(record: Reader): Message {
  const message = readPayload(record, TYPES[record.u8()]);
  record.finish();
  return message;
}

function readPayload(record: Reader, type: Message["type"] | undefined): Message {
  switch (type) {
    case "command":
    case "held":
      input.type = type;
      input.bytes = record.bytes;
      input.start = record.skip(record.left);
      input.end = record.at;
      return input;
    case "void":
      return { type };
    case "stamp":
    case "pause":
    case "resume":
      moment.type = type;
      moment.frame = record.varint();
      return moment;
    case "checksum":
      return { type, frame: record.varint(), value: record.u32() };
    case "hash":
      return { type, frame: record.varint(), value: record.take(32) };
    case "result":
      return { type, frame: record.varint(), value: jsonText(record.take(record.left)) };
    case "health":
      return {
        type,
        roundTripMs: record.varint(),
        bufferFrames: record.varint(),
        peakBacklog: record.varint(),
        rejoinMs: record.varint(),
      };
    case "device":
      return { type, device: nameText(record.take(record.varint())), engine: nameText(record.take(record.left)) };
    default:
      throw new Malformed("an unknown message type");
  }
}

const nameText = (bytes: Uint8Array): string =>
  [...new TextDecoder().decode(bytes.subarray(0, 4 * MAX_NAME_LENGTH))].slice(0, MAX_NAME_LENGTH).join("");

function jsonText(bytes: Uint8Array): string {
  try {
    const text = new TextDecoder("utf-8", { fatal: true }).decode(bytes);
    // Writing it again rejects what parses but is nested too deeply to store.
    JSON.stringify([[[JSON.parse(text)]]]);
    return text;
  } catch {
    throw new Malformed("a result is not JSON");
  }
}
