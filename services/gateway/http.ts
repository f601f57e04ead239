import type { IncomingMessage, OutgoingHttpHeaders, Server, ServerResponse } from "node:http";
import type { Socket } from "node:net";
import type { Duplex } from "node:stream";
import cors from "@fastify/cors";
import Fastify, { type FastifyInstance, type FastifyReply, type FastifyRequest } from "fastify";
import getRawBody from "raw-body";
import { TickmeshError } from "../../proto/errors.ts";
import type { Exchange, Reply } from "./exchange.ts";
import type { Gateway } from "./gateway.ts";
import { endWith, SocketProxy } from "./socket-proxy.ts";

/** A connection on which nothing moves for this long is closed. Held requests are answered well within it. */
const IDLE_MS = 30_000;
/** The longest that a request may take to arrive: the largest keyframe at 1 Mbit/s. */
const REQUEST_MS = 150_000;

/** Beyond those that the limits allow to stay open. */
const SPARE_CONNECTIONS = 30_000;

export interface GatewayHttp {
  /** Routes may be added until `ready` is called. */
  readonly app: FastifyInstance;
  readonly server: Server;
  close(): Promise<void>;
}

export async function createHttp(gateway: Gateway): Promise<GatewayHttp> {
  const malformed = (error: Error): Reply => gateway.refuse(new TickmeshError("bad-request", error.message));
  const app = Fastify({
    connectionTimeout: IDLE_MS,
    requestTimeout: REQUEST_MS,
    http: { headersTimeout: 10_000, connectionsCheckingInterval: 5000 },
    exposeHeadRoutes: false,
    frameworkErrors: (error, _, reply) => send(reply, malformed(error)),
    clientErrorHandler(error, socket: Duplex) {
      if (error.code === "HPE_HEADER_OVERFLOW")
        endWith(socket, gateway.refuse(new TickmeshError("too-large", "The headers are over 16 KB")));
      else if (error.code?.startsWith("HPE_")) endWith(socket, malformed(error));
      else socket.destroy();
    },
  });
  // No request is authorised by a cookie, so a page on any origin may call.
  await app.register(cors, {
    origin: "*",
    methods: ["GET", "POST", "PUT", "DELETE"],
    maxAge: 7200,
    exposedHeaders: ["retry-after"],
  });
  // A route reads its own body, once it knows who is asking and has a slot.
  app.removeAllContentTypeParsers();
  app.addContentTypeParser("*", (_request, _body, done) => done(null));
  for (const route of gateway.routes) {
    app.route({
      method: route.method,
      url: route.path,
      handler: async (request, reply) => send(reply, await gateway.serve(route, exchangeOf(request, reply))),
    });
  }
  app.setNotFoundHandler(({ method }, reply) =>
    send(reply, gateway.refuse(new TickmeshError("not-found", `There is no ${method} route at this path`))),
  );
  app.setErrorHandler((error: Error & { statusCode?: number }, _, reply) =>
    send(reply, (error.statusCode ?? 500) < 500 ? malformed(error) : gateway.refuse(error)),
  );
  const proxy = new SocketProxy(gateway);
  const { heldRequests, webSockets } = gateway.limits;
  app.server.maxConnections = heldRequests + webSockets + SPARE_CONNECTIONS;
  app.server.on("upgrade", (request, socket, head) => {
    if (request.headers.upgrade?.toLowerCase() === "websocket") void proxy.pass(request, socket, head);
    else declineUpgrade(app.server, request, socket, head);
  });
  return {
    app,
    server: app.server,
    async close() {
      proxy.close();
      const force = setTimeout(() => app.server.closeAllConnections(), 500);
      await new Promise((resolve) => app.server.close(resolve));
      clearTimeout(force);
    },
  };
}

function send(reply: FastifyReply, { status, headers, body }: Reply): void {
  const { raw, method } = reply.request;
  // A body that was not read would otherwise be read to its end, however long, to keep the connection.
  if (!raw.complete && method !== "GET") reply.header("connection", "close");
  const response = reply.hijack().raw.writeHead(status, { ...(reply.getHeaders() as OutgoingHttpHeaders), ...headers });
  response.cork();
  for (const part of body) response.write(part);
  response.end();
}

const unfinished = new WeakMap<Socket, Set<() => void>>();

/** A pipelined response that is still queued when its connection dies has no event of its own. */
function whenOver(socket: Socket, response: ServerResponse, call: () => void): void {
  if (socket.destroyed || response.closed) {
    call();
    return;
  }
  const calls = unfinished.get(socket) ?? new Set();
  if (!unfinished.has(socket)) {
    unfinished.set(socket, calls);
    socket.once("close", () => {
      for (const each of calls) each();
    });
  }
  const once = (): void => {
    if (calls.delete(once)) call();
  };
  calls.add(once);
  response.once("close", once);
}

/** Some HTTP clients offer HTTP/2 with each request. The server is given the request again, without the offer. */
function declineUpgrade(server: Server, { method, url, headers }: IncomingMessage, socket: Duplex, head: Buffer): void {
  const lines = Object.entries(headers).flatMap(([name, value]) =>
    name === "upgrade" ? [] : [`${name}: ${value}\r\n`],
  );
  socket.unshift(Buffer.concat([Buffer.from(`${method} ${url} HTTP/1.1\r\n${lines.join("")}\r\n`, "latin1"), head]));
  server.emit("connection", socket);
}

function exchangeOf({ params, query, headers, raw }: FastifyRequest, reply: FastifyReply): Exchange {
  const length = headers["content-length"];
  const { socket } = raw;
  const readBefore = socket.bytesRead;
  return {
    params: params as Exchange["params"],
    query,
    authorization: headers.authorization,
    receivedBytes: () => socket.bytesRead - readBefore,
    body: (limit) =>
      getRawBody(raw, { limit, length }).catch((error: { status?: number }) => {
        throw error.status === 413
          ? new TickmeshError("too-large", `The body is over the limit of ${limit} bytes`)
          : new TickmeshError("bad-request", "The body ended early");
      }),
    onClose: (call) => whenOver(socket, reply.raw, call),
    abort: () => socket.destroy(),
  };
}
