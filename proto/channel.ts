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

/** The sending key, then the receiving key. Typed arrays of their own would cost each packet more reads of cold memory. */
type KeyWords = readonly number[];

/** The cipher and the working memory that all of a thread's channels share. */
export class Sealer {
  /** The body of the packet to seal. */
  readonly out = new Writer(MAX_BODY_BYTES);
  /** The body of the packet last opened. */
  readonly body = new Reader();
  /** For whoever reads that packet's records. */
  readonly record = new Reader();
  private readonly cipher: Cipher;
  private readonly nonce = new Int32Array(3);
  private readonly nonceBytes = new Uint8Array(this.nonce.buffer);
  private readonly key = new Int32Array(KEY_WORDS);
  private readonly keyBytes = new Uint8Array(this.key.buffer);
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

  seal(kind: number, id: number, sequence: number, key: KeyWords): Uint8Array {
    const length = this.out.at;
    this.packet.at = 0;
    this.packet.u8(kind).u32(id).u24(sequence); // The body overwrites the third byte.
    this.load(kind, sequence, key, 0);
    this.cipher.seal(this.sealedViews.of(length + TAG_BYTES), this.outViews.of(length), this.nonceBytes, this.keyBytes);
    return this.packetViews.of(length + SEALING_BYTES);
  }

  open(bytes: Uint8Array, start: number, end: number, sequence: number, key: KeyWords): boolean {
    const length = end - start - SEALING_BYTES;
    copy(bytes, start + HEADER_BYTES, end, this.packet.bytes, HEADER_BYTES);
    this.load(bytes[start]!, sequence, key, KEY_WORDS);
    try {
      this.cipher.open(
        this.openedViews.of(length),
        this.sealedViews.of(length + TAG_BYTES),
        this.nonceBytes,
        this.keyBytes,
      );
    } catch {
      return false;
    }
    this.body.reset(this.opened, 0, length);
    return true;
  }

  private load(kind: number, sequence: number, key: KeyWords, keyAt: number): void {
    this.nonce[0] = kind;
    this.nonce[1] = sequence;
    this.nonce[2] = sequence / 2 ** 32;
    for (let i = 0; i < KEY_WORDS; i++) this.key[i] = key[keyAt + i]!;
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
  protected readonly keys: KeyWords;

  constructor(sealer: Sealer, id: number, keys: ChannelKeys) {
    this.sealer = sealer;
    this.id = id;
    this.keys = [...new Int32Array(new Writer().put(keys.send).put(keys.receive).finish().buffer)];
  }

  /** Seals the sealer's `out`. The packet is valid until the sealer is next used. */
  seal(kind: number): Uint8Array {
    return this.sealer.seal(kind, this.id, this.nextSequence++, this.keys);
  }

  /** The packet must be from SEALING_BYTES to MAX_DATAGRAM_BYTES long. */
  open(bytes: Uint8Array, start: number, end: number): Opened {
    const sequence = widen(bytes[start + 5]! | (bytes[start + 6]! << 8), 2 ** 16, this.newestSequence + 1);
    const age = this.newestSequence - sequence;
    if (sequence < 0 || age >= REPLAY_WINDOW || (age >= 0 && (this.seen >>> age) & 1)) return "replayed";
    if (!this.sealer.open(bytes, start, end, sequence, this.keys)) return "forged";
    if (age >= 0) {
      this.seen |= 1 << age;
      return "late";
    }
    this.seen = -age >= REPLAY_WINDOW ? 1 : (this.seen << -age) | 1;
    this.newestSequence = sequence;
    return "newest";
  }
}
