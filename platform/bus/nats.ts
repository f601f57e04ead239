import { connect, type NatsConnection } from "@nats-io/transport-node";
import { messageOf } from "../../proto/errors.ts";
import type { Logger } from "../context.ts";
import { StartError, withoutCredentials } from "../start-error.ts";
import { type Bus, noAnswer } from "./bus.ts";

/** A URL may hold `user:password@` or `token@`. The first one's credentials serve for all. */
export async function connectNats(urls: readonly string[], log: Logger, token?: string): Promise<Bus> {
  try {
    const servers = urls.map((url) => new URL(url));
    const user = decodeURIComponent(servers[0]?.username ?? "");
    const pass = decodeURIComponent(servers[0]?.password ?? "");
    const connection = await connect({
      servers: servers.map(({ host }) => host),
      ...(pass ? { user, pass } : { token: user || token }),
      ...(servers[0]?.protocol === "tls:" ? { tls: {} } : {}),
      timeout: 3000,
      // The library's defaults give up after ten tries, and take minutes to notice a dead link.
      maxReconnectAttempts: -1,
      ignoreAuthErrorAbort: true,
      reconnectTimeWait: 250,
      pingInterval: 1000,
      maxPingOut: 3,
      noAsyncTraces: true,
    });
    return new NatsBus(connection, log);
  } catch (error) {
    throw new StartError(`Cannot reach NATS at ${urls.map(withoutCredentials).join(", ")}: ${messageOf(error)}`);
  }
}

class NatsBus implements Bus {
  connected = true;
  private readonly connection: NatsConnection;

  constructor(connection: NatsConnection, log: Logger) {
    this.connection = connection;
    void this.follow(log);
  }

  publish(subject: string, message: string): void {
    if (this.connected) this.connection.publish(subject, message);
  }

  subscribe(subject: string, handler: (message: string) => string | undefined): () => void {
    const subscription = this.connection.subscribe(subject, {
      callback: (error, message) => {
        const answer = error ? undefined : handler(message.string());
        if (answer !== undefined) message.respond(answer);
      },
    });
    return () => subscription.unsubscribe();
  }

  async request(subject: string, message: string, timeoutMs: number): Promise<string> {
    if (!this.connected) throw noAnswer();
    try {
      return (await this.connection.request(subject, message, { timeout: timeoutMs })).string();
    } catch {
      throw noAnswer();
    }
  }

  async close(): Promise<void> {
    this.connected = false;
    await this.connection.close();
  }

  private async follow(log: Logger): Promise<void> {
    for await (const { type } of this.connection.status()) {
      if (type !== "disconnect" && type !== "reconnect") continue;
      this.connected = type === "reconnect";
      if (this.connected) log.info("NATS is back");
      else log.warn("Lost NATS; reconnecting");
    }
  }
}
