export const TAG_BYTES = 16;

/** ChaCha20-Poly1305 (RFC 8439) with no associated data. `sealed` is always TAG_BYTES longer than `plain`. */
export interface Cipher {
  seal(sealed: Uint8Array, plain: Uint8Array, nonce: Uint8Array, key: Uint8Array): void;
  /** Throws if the tag is wrong. */
  open(plain: Uint8Array, sealed: Uint8Array, nonce: Uint8Array, key: Uint8Array): void;
}
