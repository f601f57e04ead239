import { type IncomingMessage, STATUS_CODES } from "node:http";
import { connect } from "node:net";
import type { Duplex } from "node:stream";
import { TickmeshError } from "../../proto/errors.ts";
import { type Endpoint, parseEndpoint } from "../../proto/match.ts";
import type { Reply } from "./exchange.ts";
import type { Gateway } from "./gateway.ts";

/** A room sends on every tick, so a longer silence means that the worker is gone. */
const IDLE_MS = 15_000;

/** Answers on a socket that the HTTP server has let go of. */
export function endWith(socket: Duplex, { status, headers, body }: Reply): void {
  const lines = Object.entries({ ...headers, connection: "close" });
  const head = lines.map(([name, value]) => `${name}: ${value}\r\n`).join("");
  socket.end(`HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\n${head}\r\n${Buffer.concat(body)}`, () => socket.destroy());
}

/**
 * Passes a WebSocket through to the worker that owns its match, byte for byte. The worker authenticates the hello inside
 * it, so no token appears in a URL. Each direction is paused while the other side does not read.
 */
export class SocketProxy {
  private readonly sockets = new Set<Duplex>();
  private readonly gateway: Gateway;

  constructor(gateway: Gateway) {
    this.gateway = gateway;
  }

  async pass(request: IncomingMessage, client: Duplex, head: Buffer): Promise<void> {
    this.sockets.add(client);
    client.on("error", () => client.destroy()).on("close", () => this.sockets.delete(client));
    try {
      if (this.sockets.size > this.gateway.limits.webSockets)
        throw new TickmeshError("busy", "The gateway has too many WebSockets");
      const matchId = /^\/v1\/matches\/([0-9a-f]{32})\/socket$/.exec(request.url ?? "")?.[1];
      if (!matchId) throw new TickmeshError("not-found", "There is no WebSocket at this path");
      const key = request.headers["sec-websocket-key"] ?? "";
      if (!/^[\w+/]{22}==$/.test(key) || request.headers["sec-websocket-version"] !== "13" || head.length > 0)
        throw new TickmeshError("bad-request", "That is not a WebSocket handshake");
      const { placement } = await this.gateway.matches.read(matchId);
      if (!client.destroyed) splice(client, parseEndpoint(placement.socket), key);
    } catch (error) {
      endWith(client, this.gateway.refuse(error));
    }
  }

  close(): void {
    for (const socket of this.sockets) socket.destroy();
  }
}

function splice(client: Duplex, endpoint: Endpoint, key: string): void {
  const worker = connect({ ...endpoint, noDelay: true, timeout: IDLE_MS });
  const close = (): void => {
    client.destroy();
    worker.destroy();
  };
  worker.on("timeout", close).on("error", close).on("close", close);
  client.on("close", close);
  worker.write(
    `GET / HTTP/1.1\r\nhost: worker\r\nconnection: upgrade\r\nupgrade: websocket\r\n` +
      `sec-websocket-version: 13\r\nsec-websocket-key: ${key}\r\n\r\n`,
  );
  client.pipe(worker).pipe(client);
}
