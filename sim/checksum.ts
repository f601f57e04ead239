import crc32 from "crc-32";

/** CRC-32 (IEEE), unsigned. Pass the checksum of the bytes before these to continue it. */
export function checksum(bytes: Uint8Array, before = 0): number {
  return crc32.buf(bytes, before) >>> 0;
}
