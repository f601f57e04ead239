// The two calls that Tickmesh makes. The published declarations lack them.
declare module "sodium-native" {
  type Bytes = Uint8Array;
  const sodium: {
    crypto_aead_chacha20poly1305_ietf_encrypt(
      c: Bytes,
      m: Bytes,
      ad: null,
      nsec: null,
      nonce: Bytes,
      key: Bytes,
    ): number;
    crypto_aead_chacha20poly1305_ietf_decrypt(
      m: Bytes,
      nsec: null,
      c: Bytes,
      ad: null,
      nonce: Bytes,
      key: Bytes,
    ): number;
  };
  export default sodium;
}
