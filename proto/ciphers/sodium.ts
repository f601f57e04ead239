import sodium from "sodium-native";
import type { Cipher } from "./cipher.ts";

/** Native, for Node. */
export const sodiumCipher: Cipher = {
  seal: (sealed, plain, nonce, key) =>
    sodium.crypto_aead_chacha20poly1305_ietf_encrypt(sealed, plain, null, null, nonce, key),
  open: (plain, sealed, nonce, key) =>
    sodium.crypto_aead_chacha20poly1305_ietf_decrypt(plain, null, sealed, null, nonce, key),
};
