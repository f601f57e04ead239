import type { PacketHandler, Platform, Socket } from "../../client/platform.ts";
import { arrivals, type LinkModel } from "../../testing/link-model.ts";

/** Delays and drops a platform's packets inside this process, which costs less than a proxy for each player. The link may change. */
export function withLink(platform: Platform, link: LinkModel): Platform {
  const carry = (bytes: Uint8Array, deliver: (copy: Uint8Array) => void): void => {
    if (link.delayMs === 0) {
      deliver(bytes);
      return;
    }
    const copy = new Uint8Array(bytes);
    for (const delayMs of arrivals(link, Math.random)) platform.runtime.after(delayMs, () => deliver(copy));
  };
  const slow =
    <Target>(open: (target: Target, onPacket: PacketHandler) => Socket) =>
    (target: Target, onPacket: PacketHandler): Socket => {
      const socket = open(target, (bytes, start, end) =>
        carry(bytes.subarray(start, end), (copy) => onPacket(copy, 0, copy.length)),
      );
      return { send: (packet) => carry(packet, (copy) => socket.send(copy)), close: () => socket.close() };
    };
  return {
    ...platform,
    openUdp: platform.openUdp && slow(platform.openUdp),
    openWebSocket: slow(platform.openWebSocket),
  };
}
