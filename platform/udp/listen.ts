import { lookup } from "node:dns/promises";
import { networkInterfaces } from "node:os";
import { messageOf } from "../../proto/errors.ts";
import { type Endpoint, formatEndpoint } from "../../proto/match.ts";
import { bindError, StartError } from "../start-error.ts";
import { DgramDriver } from "./dgram.ts";
import type { Receiver, UdpDriver, UdpSocket } from "./sockets.ts";

const CAN_BATCH = process.platform === "linux" && (process.arch === "x64" || process.arch === "arm64");

export async function loadUdpDriver(name: UdpDriver["name"] = CAN_BATCH ? "batched" : "dgram"): Promise<UdpDriver> {
  if (name === "dgram") return new DgramDriver();
  if (!CAN_BATCH) throw new StartError("The batched UDP driver needs Linux on x64 or arm64");
  return new (await import("./batched.ts")).BatchedDriver();
}

export const isWildcard = (host: string): boolean => host === "0.0.0.0" || host === "::";

/**
 * A socket on a wildcard address replies from whichever address the route picks, and a client's NAT drops that. So a
 * wildcard opens one socket for each of the machine's addresses: `0.0.0.0` for IPv4, `::` for both families.
 */
export async function listenUdp(driver: UdpDriver, { host, port }: Endpoint, receiver: Receiver): Promise<UdpSocket[]> {
  const sockets: UdpSocket[] = [];
  try {
    for (const address of isWildcard(host) ? localAddresses(host === "::") : [(await lookup(host)).address]) {
      try {
        sockets.push(await driver.bind(address, sockets[0]?.port ?? port, receiver));
      } catch (error) {
        // An IPv6 address is listed before it can be used.
        if (!isWildcard(host) || (error as NodeJS.ErrnoException).code !== "EADDRNOTAVAIL") throw error;
      }
    }
    return sockets;
  } catch (error) {
    for (const socket of sockets) socket.close();
    throw bindError("UDP", formatEndpoint({ host, port }), (error as NodeJS.ErrnoException).code, messageOf(error));
  }
}

function localAddresses(withIpv6: boolean): Set<string> {
  const all = Object.values(networkInterfaces()).flatMap((entries) => entries ?? []);
  return new Set(
    all.filter((entry) => entry.family === "IPv4" || (withIpv6 && !entry.scopeid)).map((entry) => entry.address),
  );
}
