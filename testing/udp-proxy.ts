import { createSocket, type RemoteInfo, type Socket } from "node:dgram";
import { once } from "node:events";
import { isIPv6 } from "node:net";
import type { Platform } from "../client/platform.ts";
import type { Endpoint } from "../proto/match.ts";
import { arrivals, CLEAN_LINK, type LinkModel } from "./link-model.ts";

/** A real UDP proxy on loopback that behaves like a bad link behind a NAT. */
export class UdpProxy {
  /** Change it at any time. */
  link: LinkModel;
  /** Sees each packet as it enters the link. */
  onPacket: ((packet: Buffer, direction: "up" | "down") => void) | undefined;
  private readonly front = createSocket("udp4");
  /** One outward socket per client port. */
  private readonly backs = new Map<number, Socket>();
  private readonly timers = new Set<NodeJS.Timeout>();
  private target: Endpoint | undefined;

  private constructor(link: Partial<LinkModel>) {
    this.link = { ...CLEAN_LINK, ...link };
    this.front.on("message", (packet, client) => this.carry(packet, "up", () => this.forward(packet, client)));
  }

  static async start(link: Partial<LinkModel> = {}): Promise<UdpProxy> {
    const proxy = new UdpProxy(link);
    await once(proxy.front.bind(0, "127.0.0.1"), "listening");
    return proxy;
  }

  /** A platform whose UDP goes through this proxy, to whichever worker it dialled last. */
  around(platform: Platform): Platform {
    return {
      ...platform,
      openUdp: (target, onPacket) => {
        this.target = target;
        return platform.openUdp!({ host: "127.0.0.1", port: this.front.address().port }, onPacket);
      },
    };
  }

  /** From now on the worker sees another source port, and its packets to the old one are lost. */
  rebind(): void {
    for (const back of this.backs.values()) back.close();
    this.backs.clear();
  }

  close(): void {
    for (const timer of this.timers) clearTimeout(timer);
    this.rebind();
    this.front.close();
  }

  private forward(packet: Buffer, client: RemoteInfo): void {
    if (!this.target) return;
    let back = this.backs.get(client.port);
    if (!back) {
      back = createSocket(isIPv6(this.target.host) ? "udp6" : "udp4").on("error", () => {});
      back.on("message", (reply) =>
        this.carry(reply, "down", () => this.front.send(reply, client.port, client.address)),
      );
      this.backs.set(client.port, back);
    }
    back.send(packet, this.target.port, this.target.host);
  }

  private carry(packet: Buffer, direction: "up" | "down", deliver: () => void): void {
    this.onPacket?.(packet, direction);
    for (const delayMs of arrivals(this.link, Math.random)) {
      const timer = setTimeout(() => {
        this.timers.delete(timer);
        deliver();
      }, delayMs);
      this.timers.add(timer);
    }
  }
}
