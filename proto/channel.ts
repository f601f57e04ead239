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

export function isSealedKind(kind: number | undefined): boolean {
  return kind !== undefined && kind >= Kind.data && kind <= Kind.close;
}

export function connectionIdOf(bytes: Uint8Array, start: number): number {
  return (bytes[start + 1]! | (bytes[start + 2]! << 8) | (bytes[start + 3]! << 16) | (bytes[start + 4]! << 24)) >>> 0;
}

/** The cipher and the working memory that all of a thread's channels share. */
export class Sealer {
  /** The body of the packet to seal. */
  readonly out = new Writer(MAX_BODY_BYTES);
  /** The body of the packet last opened. */
  readonly body = new Reader();
  /** For whoever reads that packet's records. */
  readonly record = new Reader();
  private readonly cipher: Cipher;
  private readonly nonce = new Writer(12);
  private readonly outViews = new Views(this.out.bytes);
  private readonly packet = new Writer(MAX_DATAGRAM_BYTES);
  private readonly packetViews = new Views(this.packet.bytes);
  private readonly sealedViews = new Views(this.packet.bytes, HEADER_BYTES);
  private readonly opened = new Uint8Array(MAX_BODY_BYTES);
  private readonly openedViews = new Views(this.opened);

  constructor(cipher: Cipher) {
    this.cipher = cipher;
  }

  /** Starts a new body. */
  begin(): Writer {
    this.out.at = 0;
    return this.out;
  }

  seal(kind: number, id: number, sequence: number, key: Uint8Array): Uint8Array {
    const length = this.out.at;
    this.packet.at = 0;
    this.packet.u8(kind).u32(id).u24(sequence); // The body overwrites the third byte.
    const nonce = this.nonceFor(kind, sequence);
    this.cipher.seal(this.sealedViews.of(length + TAG_BYTES), this.outViews.of(length), nonce, key);
    return this.packetViews.of(length + SEALING_BYTES);
  }

  open(bytes: Uint8Array, start: number, end: number, sequence: number, key: Uint8Array): boolean {
    const length = end - start - SEALING_BYTES;
    copy(bytes, start + HEADER_BYTES, end, this.packet.bytes, HEADER_BYTES);
    const nonce = this.nonceFor(bytes[start]!, sequence);
    try {
      this.cipher.open(this.openedViews.of(length), this.sealedViews.of(length + TAG_BYTES), nonce, key);
    } catch {
      return false;
    }
    this.body.reset(this.opened, 0, length);
    return true;
  }

  private nonceFor(kind: number, sequence: number): Uint8Array {
    this.nonce.at = 0;
    return this.nonce.u32(kind).u32(sequence).u32(sequence / 2 ** 32).bytes;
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
  private readonly sendKey: Uint8Array;
  private readonly receiveKey: Uint8Array;

  constructor(sealer: Sealer, id: number, keys: ChannelKeys) {
    this.sealer = sealer;
    this.id = id;
    this.sendKey = keys.send;
    this.receiveKey = keys.receive;
  }

  /** Seals the sealer's `out`. The packet is valid until the sealer is next used. */
  seal(kind: number): Uint8Array {
    return this.sealer.seal(kind, this.id, this.nextSequence++, this.sendKey);
  }

  /** The packet must be from SEALING_BYTES to MAX_DATAGRAM_BYTES long. */
  open(bytes: Uint8Array, start: number, end: number): Opened {
    const sequence = widen(bytes[start + 5]! | (bytes[start + 6]! << 8), 2 ** 16, this.newestSequence + 1);
    const age = this.newestSequence - sequence;
    if (sequence < 0 || age >= REPLAY_WINDOW || (age >= 0 && (this.seen >>> age) & 1)) return "replayed";
    if (!this.sealer.open(bytes, start, end, sequence, this.receiveKey)) return "forged";
    if (age >= 0) {
      this.seen |= 1 << age;
      return "late";
    }
    this.seen = -age >= REPLAY_WINDOW ? 1 : (this.seen << -age) | 1;
    this.newestSequence = sequence;
    return "newest";
  }
}
