import { lookup } from "node:dns/promises";
import { isIP, isIPv6 } from "node:net";
import type { PacketHandler, Socket } from "../../client/platform.ts";
import { loadUdpDriver } from "../../platform/udp/listen.ts";
import type { UdpDriver, UdpSocket } from "../../platform/udp/sockets.ts";
import { connectionIdOf, isSealedKind } from "../../proto/channel.ts";
import type { Path } from "../../proto/data-packet.ts";
import type { Endpoint } from "../../proto/match.ts";

/** With many sockets, each is polled about this often. */
const SWEEP_MS = 50;
const FEW_SOCKETS = 16;

interface Shared {
  readonly socket: UdpSocket;
  readonly handlers: Map<number, PacketHandler>;
}

/** A sealed packet is known by its connection id; a handshake by the client's random bytes, in the same place. */
const keyOf = (bytes: Uint8Array, start: number): number =>
  isSealedKind(bytes[start]) ? connectionIdOf(bytes, start) : -1 - connectionIdOf(bytes, start);

function localAddressFor(peer: string): string {
  if (isIPv6(peer)) return peer === "::1" ? peer : "::";
  return peer.startsWith("127.") ? "127.0.0.1" : "0.0.0.0";
}

/** Lets thousands of players share a few batched sockets, which costs a fraction of a socket each. */
export class SharedUdp {
  muted = false;
  private readonly driver: UdpDriver;
  private readonly socketCount: number;
  private readonly byAddress = new Map<string, Promise<Shared>[]>();
  private readonly open: Shared[] = [];
  private opened = 0;
  private polled = 0;
  private polledMs = 0;

  private constructor(driver: UdpDriver, socketCount: number) {
    this.driver = driver;
    this.socketCount = socketCount;
  }

  static async start(socketCount: number): Promise<SharedUdp> {
    return new SharedUdp(await loadUdpDriver(), socketCount);
  }

  readonly openUdp = ({ host, port }: Endpoint, onPacket: PacketHandler): Socket => {
    const keys: number[] = [];
    let handlers: Shared["handlers"] | undefined;
    let path: Path | undefined;
    let early: Uint8Array | undefined;
    let closed = false;
    const send = (packet: Uint8Array): void => {
      if (closed || this.muted) return;
      if (!path) early = packet.slice();
      else if (keys.length < 2 && keys[0] !== keyOf(packet, 0))
        handlers?.set(keys[keys.push(keyOf(packet, 0)) - 1]!, onPacket);
      path?.send(packet);
    };
    const connect = async (): Promise<void> => {
      const address = isIP(host) ? host : (await lookup(host)).address;
      const shared = await this.next(localAddressFor(address));
      handlers = shared.handlers;
      path = shared.socket.pathTo(address, port);
      if (early) send(early);
    };
    // As with any socket, the client sees a failure as silence.
    connect().catch(() => {});
    return {
      send,
      close() {
        closed = true;
        for (const key of keys) handlers?.delete(key);
      },
    };
  };

  /** Sends what is queued and takes what has arrived. Call it every few milliseconds. */
  poll(): void {
    const { open } = this;
    const nowMs = performance.now();
    const share = open.length <= FEW_SOCKETS ? 1 : Math.min(1, (nowMs - this.polledMs) / SWEEP_MS);
    this.polledMs = nowMs;
    this.driver.flush();
    for (let left = share * open.length; left > 0; left--) open[this.polled++ % open.length]!.socket.poll(16_384);
    this.driver.flush();
  }

  close(): void {
    for (const { socket } of this.open) socket.close();
  }

  private next(local: string): Promise<Shared> {
    const sockets = this.byAddress.get(local) ?? [];
    this.byAddress.set(local, sockets);
    const index = this.opened++ % this.socketCount;
    sockets[index] ??= this.bind(local);
    return sockets[index];
  }

  private async bind(local: string): Promise<Shared> {
    const handlers = new Map<number, PacketHandler>();
    const socket = await this.driver.bind(local, 0, {
      receive: (bytes, start, end) => handlers.get(keyOf(bytes, start))?.(bytes, start, end),
    });
    const shared = { socket, handlers };
    this.open.push(shared);
    return shared;
  }
}
