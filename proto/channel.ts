// A sealed packet, in either direction:
//
//   kind u8 | connection id u32 | low bits of the sequence number u16 | sealed body | tag (16)
//
// The nonce is `kind, 0, 0, 0` and the whole sequence number as a u64. The id picks the key, so every header byte is
// authenticated without associated data.
import { copy, Reader, Views, Writer, widen } from "./bytes.ts";
import { type Cipher, TAG_BYTES } from "./ciphers/cipher.ts";
import { MAX_DATAGRAM_BYTES } from "./limits.ts";

export const Kind = { hello: 1, welcome: 2, refusal: 3, data: 4, challenge: 5, answer: 6, close: 7 } as const;

export const HEADER_BYTES = 7;
export const SEALING_BYTES = HEADER_BYTES + TAG_BYTES;
export const MAX_BODY_BYTES = MAX_DATAGRAM_BYTES - SEALING_BYTES;
const REPLAY_WINDOW = 32;
const KEY_WORDS = 8;

export function isSealedKind(kind: number | undefined): boolean {
  return kind !== undefined && kind >= Kind.data && kind <= Kind.close;
}

export function connectionIdOf(bytes: Uint8Array, start: number): number {
  return (bytes[start + 1]! | (bytes[start + 2]! << 8) | (bytes[start + 3]! << 16) | (bytes[start + 4]! << 24)) >>> 0;
}

/** Channels that are made one after another keep their keys side by side, which spares each packet reads of cold memory. */
const KEY_PAGE_WORDS = 256;
let keyPage = /* @__PURE__ */ new Int32Array();
let keyPageUsed = 0;

/** Seals and opens for all of a thread's channels, in the cipher's memory: the next packet overwrites the last. */
export class Sealer {
  /** The body of the packet to seal. */
  readonly out = new Writer(0);
  /** The body of the packet last opened. */
  readonly body = new Reader();
  /** For whoever reads that packet's records. */
  readonly record = new Reader();
  private readonly cipher: Cipher;
  /** The key's, then the nonce's. */
  private readonly words: Int32Array;
  private readonly key: Uint8Array;
  private readonly nonce: Uint8Array;
  private readonly packet: Uint8Array;
  private readonly outViews: Views;
  private readonly packetViews: Views;
  private readonly sealedViews: Views;
  private readonly openedViews: Views;

  constructor(cipher: Cipher) {
    const { memory } = cipher;
    let used = 0;
    const take = (length: number): Uint8Array => {
      used += length;
      return memory.subarray(used - length, used);
    };
    this.cipher = cipher;
    this.words = new Int32Array(memory.buffer, memory.byteOffset, KEY_WORDS + 3);
    this.key = take(4 * KEY_WORDS);
    this.nonce = take(12);
    this.packet = take(MAX_DATAGRAM_BYTES);
    this.out.bytes = take(MAX_BODY_BYTES);
    this.body.bytes = take(MAX_BODY_BYTES);
    this.outViews = new Views(this.out.bytes);
    this.packetViews = new Views(this.packet);
    this.sealedViews = new Views(this.packet, HEADER_BYTES);
    this.openedViews = new Views(this.body.bytes);
  }

  /** Starts a new body. */
  begin(): Writer {
    this.out.at = 0;
    return this.out;
  }

  seal(kind: number, id: number, sequence: number, keys: Int32Array, keyAt: number): Uint8Array {
    const { packet } = this;
    const length = this.out.at;
    packet[0] = kind;
    for (let i = 0; i < 4; i++) packet[1 + i] = id >>> (8 * i);
    packet[5] = sequence;
    packet[6] = sequence >>> 8;
    this.load(kind, sequence, keys, keyAt);
    this.cipher.seal(this.sealedViews.of(length + TAG_BYTES), this.outViews.of(length), this.nonce, this.key);
    return this.packetViews.of(length + SEALING_BYTES);
  }

  open(bytes: Uint8Array, start: number, end: number, sequence: number, keys: Int32Array, keyAt: number): boolean {
    const length = end - start - SEALING_BYTES;
    copy(bytes, start + HEADER_BYTES, end, this.packet, HEADER_BYTES);
    this.load(bytes[start]!, sequence, keys, keyAt);
    this.body.at = 0;
    this.body.end = length;
    return this.cipher.open(this.openedViews.of(length), this.sealedViews.of(length + TAG_BYTES), this.nonce, this.key);
  }

  private load(kind: number, sequence: number, keys: Int32Array, keyAt: number): void {
    const { words } = this;
    for (let i = 0; i < KEY_WORDS; i++) words[i] = keys[keyAt + i]!;
    words[KEY_WORDS] = kind;
    words[KEY_WORDS + 1] = sequence;
    words[KEY_WORDS + 2] = sequence / 2 ** 32;
  }
}

export interface ChannelKeys {
  readonly send: Uint8Array;
  readonly receive: Uint8Array;
}

/** `newest` and `late` packets are authentic, and their body is in the sealer. */
export type Opened = "newest" | "late" | "replayed" | "forged";

/** One end of a connection's encryption: its keys, its sequence numbers and its replay window. */
export class Channel {
  readonly id: number;
  readonly sealer: Sealer;
  nextSequence = 0;
  newestSequence = -1;
  /** Bit n is set if packet `newestSequence - n` has arrived. */
  private seen = 0;
  /** The sending key begins at `keyAt`, and the receiving key follows it. */
  protected readonly keys: Int32Array;
  protected readonly keyAt: number;

  constructor(sealer: Sealer, id: number, keys: ChannelKeys) {
    this.sealer = sealer;
    this.id = id;
    if (keyPageUsed === keyPage.length) [keyPage, keyPageUsed] = [new Int32Array(KEY_PAGE_WORDS), 0];
    this.keys = keyPage;
    this.keyAt = keyPageUsed;
    new Uint8Array(keyPage.buffer).set([...keys.send, ...keys.receive], 4 * keyPageUsed);
    keyPageUsed += 2 * KEY_WORDS;
  }

  /** Seals the sealer's `out`. The packet is valid until the cipher is next used. */
  seal(kind: number): Uint8Array {
    return this.sealer.seal(kind, this.id, this.nextSequence++, this.keys, this.keyAt);
  }

  /** The packet must be from SEALING_BYTES to MAX_DATAGRAM_BYTES long. */
  open(bytes: Uint8Array, start: number, end: number): Opened {
    const sequence = widen(bytes[start + 5]! | (bytes[start + 6]! << 8), 2 ** 16, this.newestSequence + 1);
    const age = this.newestSequence - sequence;
    if (sequence < 0 || age >= REPLAY_WINDOW || (age >= 0 && (this.seen >>> age) & 1)) return "replayed";
    if (!this.sealer.open(bytes, start, end, sequence, this.keys, this.keyAt + KEY_WORDS)) return "forged";
    if (age >= 0) {
      this.seen |= 1 << age;
      return "late";
    }
    this.seen = -age >= REPLAY_WINDOW ? 1 : (this.seen << -age) | 1;
    this.newestSequence = sequence;
    return "newest";
  }
}
