import { Reader } from "./bytes.ts";
import { MAX_STATE_BYTES } from "./limits.ts";

/** A gzip stream ends with its unpacked length. With one byte more than that, zlib unpacks it into a single buffer. */
export function spaceFor(gzipped: Uint8Array): number {
  return Math.max(64, Math.min(new Reader(gzipped.subarray(-4)).u32(), MAX_STATE_BYTES) + 1);
}
