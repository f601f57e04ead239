import { chacha20poly1305 } from "@noble/ciphers/chacha.js";
import type { Cipher } from "./cipher.ts";

/** Plain JavaScript, for browsers. */
export const nobleCipher: Cipher = {
  seal: (sealed, plain, nonce, key) => sealed.set(chacha20poly1305(key, nonce).encrypt(plain)),
  open: (plain, sealed, nonce, key) => plain.set(chacha20poly1305(key, nonce).decrypt(sealed)),
};
