import { promisify } from "node:util";
import { gunzip, gzip } from "node:zlib";

export interface Gzip {
  pack(bytes: Uint8Array): Promise<Uint8Array>;
  /** Rejects with the code ERR_BUFFER_TOO_LARGE as soon as the output passes `maxBytes`. */
  unpack(bytes: Uint8Array, maxBytes: number): Promise<Uint8Array>;
}

/** Runs on the thread pool. */
export const zlibGzip: Gzip = {
  pack: (bytes) => promisify(gzip)(bytes, { level: 4, chunkSize: 64 * 1024 }),
  unpack: (bytes, maxOutputLength) => promisify(gunzip)(bytes, { maxOutputLength, chunkSize: 64 * 1024 }),
};
