import { lookup } from "node:dns/promises";
import { isIP, isIPv6 } from "node:net";
import type { PacketHandler, Socket } from "../../client/platform.ts";
import { loadUdpDriver } from "../../platform/udp/listen.ts";
import type { UdpDriver, UdpSocket } from "../../platform/udp/sockets.ts";
import { connectionIdOf, isSealedKind } from "../../proto/channel.ts";
import type { Path } from "../../proto/data-packet.ts";
import type { Endpoint } from "../../proto/match.ts";

const POLL_MS = 2;
/** With many sockets, each is polled about this often. */
const SWEEP_MS = 32;
const FEW_SOCKETS = 16;

interface Shared {
  readonly socket: UdpSocket;
  readonly handlers: Map<number, PacketHandler>;
}

/** A sealed packet is known by its connection id; a handshake by the client's random bytes, in the same place. */
const keyOf = (bytes: Uint8Array, start: number): number =>
  isSealedKind(bytes[start]) ? connectionIdOf(bytes, start) : -1 - connectionIdOf(bytes, start);

/** Lets thousands of players share a few batched sockets, which costs a fraction of a socket each. */
export class SharedUdp {
  private readonly driver: UdpDriver;
  private readonly socketCount: number;
  private readonly byFamily = new Map<string, Promise<Shared>[]>();
  private readonly open: Shared[] = [];
  private readonly timer = setInterval(() => this.poll(), POLL_MS);
  private opened = 0;
  private polled = 0;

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
      if (closed) return;
      if (!path) early = packet.slice();
      else if (keys.length < 2 && keys[0] !== keyOf(packet, 0)) handlers?.set(keys[keys.push(keyOf(packet, 0)) - 1]!, onPacket);
      path?.send(packet);
    };
    const connect = async (): Promise<void> => {
      const address = isIP(host) ? host : (await lookup(host)).address;
      const shared = await this.next(isIPv6(address) ? "::" : "0.0.0.0");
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

  close(): void {
    clearInterval(this.timer);
    for (const { socket } of this.open) socket.close();
  }

  private next(wildcard: string): Promise<Shared> {
    const sockets = this.byFamily.get(wildcard) ?? [];
    this.byFamily.set(wildcard, sockets);
    const index = this.opened++ % this.socketCount;
    sockets[index] ??= this.bind(wildcard);
    return sockets[index];
  }

  private async bind(wildcard: string): Promise<Shared> {
    const handlers = new Map<number, PacketHandler>();
    const socket = await this.driver.bind(wildcard, 0, (bytes, start, end) => handlers.get(keyOf(bytes, start))?.(bytes, start, end));
    const shared = { socket, handlers };
    this.open.push(shared);
    return shared;
  }

  private poll(): void {
    const { open } = this;
    const count = open.length <= FEW_SOCKETS ? open.length : Math.ceil((open.length * POLL_MS) / SWEEP_MS);
    this.driver.flush();
    for (let i = 0; i < count; i++) open[this.polled++ % open.length]!.socket.poll(8192);
    this.driver.flush();
  }
}
