import { once } from "node:events";
import type { AddressInfo, Server } from "node:net";
import { type Endpoint, formatEndpoint } from "../proto/match.ts";
import { bindError } from "./start-error.ts";

/** A storm opens thousands of connections at once. The system may cap this. */
const BACKLOG = 8192;

/** Returns the port, which the system picks where it is 0. */
export async function listenTcp(server: Server, endpoint: Endpoint, what: string): Promise<number> {
  const listening = once(server, "listening");
  server.listen({ ...endpoint, backlog: BACKLOG });
  await listening.catch((error) => {
    throw bindError(what, formatEndpoint(endpoint), error.code, error.message);
  });
  return (server.address() as AddressInfo).port;
}
