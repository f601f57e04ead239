import type { Path } from "../../proto/data-packet.ts";

/** Where the packet in hand came from. It is valid only during the call that received it. */
export interface Source {
  is(path: Path): boolean;
  /** A path back to that address, through the socket that was dialled. */
  path(): Path;
  /** When the packet reached the machine, by `performance.now()`. A source that is told of packets at once lacks it. */
  readonly arrivedMs?: number;
  /** For limits. `network` stands for an IPv4 address, an IPv6 prefix or one player's WebSocket. */
  origin?(): { readonly network: number | string; readonly port: number };
}

export interface Receiver {
  /** The bytes are valid only during the call. */
  receive(bytes: Uint8Array, start: number, end: number, source: Source): void;
  /** Called before a batch is received, so that its reads of cold memory can overlap. Packets are `stride` apart. */
  prefetch?(bytes: Uint8Array, stride: number, count: number): void;
}

export interface UdpSocket {
  readonly port: number;
  /** A path to an IP address of the socket's own family. */
  pathTo(address: string, port: number): Path;
  /**
   * Hands up to `limit` waiting packets to the receiver, and returns whether there may be more. A driver that is told
   * of packets does nothing here.
   */
  poll(limit: number): boolean;
  close(): void;
}

export interface UdpDriver {
  readonly name: "batched" | "dgram";
  /** Packets that the system would not take. */
  readonly unsent: number;
  /** Throws an error whose `code` is the system's, such as EADDRINUSE. */
  bind(address: string, port: number, receiver: Receiver): Promise<UdpSocket>;
  /** Sends what has been batched up. */
  flush(): void;
}

export const SOCKET_BUFFER_BYTES = 4 * 1024 * 1024;
