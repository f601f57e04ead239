// One service of a cluster, on Redis, NATS and gRPC. Each loads only the code that it runs.
import { collectDefaultMetrics } from "prom-client";
import { connectNats } from "../../platform/bus/nats.ts";
import { loadConfig } from "../../platform/config.ts";
import type { Context } from "../../platform/context.ts";
import { connectGrpc, type GrpcClient, serveGrpc } from "../../platform/grpc.ts";
import { zlibGzip } from "../../platform/gzip.ts";
import { Mail } from "../../platform/mail.ts";
import { deriveClusterKeys, type Keys, loginKeyOf, readSecret, readSecretFile } from "../../platform/secrets.ts";
import type { Service, ServiceDefinition } from "../../platform/services.ts";
import type { Store } from "../../platform/store/store.ts";
import { MatchmakerDefinition, SnapshotsDefinition } from "../../proto/gen/services.ts";
import { type Readiness, startAdmin } from "./admin.ts";
import { Stack } from "./stack.ts";
import type { WorkerOptions } from "./worker.ts";

export interface ServeOptions extends WorkerOptions {
  readonly port: number;
  readonly adminPort: number;
  readonly secret?: string;
  readonly secretFile?: string;
  readonly nats: readonly string[];
  readonly natsTokenFile?: string;
  readonly redis: string;
  readonly redisPasswordFile?: string;
  readonly snapshot: string;
  readonly matchmaker: string;
  readonly config?: string;
  readonly guests?: boolean;
  readonly loginKey?: string;
}

/** What a service is started with. Whatever it opens here is closed with it, and counts towards its readiness. */
class Host {
  readonly stack: Stack;
  readonly context: Context;
  readonly options: ServeOptions;
  readonly keys: Keys;
  private readonly needs: Record<string, { readonly connected: boolean }> = {};

  constructor(stack: Stack, context: Context, options: ServeOptions, keys: Keys) {
    this.stack = stack;
    this.context = context;
    this.options = options;
    this.keys = keys;
  }

  readonly readiness: Readiness = () =>
    Object.fromEntries(Object.entries(this.needs).map(([name, need]) => [name, need.connected]));

  async store(): Promise<Store> {
    const { redis, redisPasswordFile } = this.options;
    const { connectRedis } = await import("../../platform/store/redis.ts");
    return this.need("Redis", await connectRedis(redis, this.context.log, await readSecretFile(redisPasswordFile)));
  }

  async mail(): Promise<Mail> {
    const { nats, natsTokenFile } = this.options;
    return new Mail(
      this.need("NATS", await connectNats(nats, this.context.log, await readSecretFile(natsTokenFile))),
      this.context.log,
    );
  }

  client<Definition extends ServiceDefinition>(definition: Definition, target: string): GrpcClient<Definition>["api"] {
    return this.need(
      definition.name,
      connectGrpc(definition, { target, token: this.keys.rpcToken, log: this.context.log }),
    ).api;
  }

  async serve<Definition extends ServiceDefinition>(
    definition: Definition,
    service: Service<Definition>,
  ): Promise<number> {
    const server = await serveGrpc(definition, service, {
      listen: this.options,
      token: this.keys.rpcToken,
      log: this.context.log,
    });
    this.stack.defer(() => server.close());
    return server.port;
  }

  private need<Need extends { readonly connected: boolean; close(): unknown }>(name: string, need: Need): Need {
    this.needs[name] = need;
    this.stack.defer(() => need.close());
    return need;
  }
}

/** Each returns the port that it serves on. */
const SERVICES = {
  async gateway(host: Host): Promise<number> {
    const { startGateway } = await import("./gateway.ts");
    const { stack, context, options, keys, readiness } = host;
    const parts = {
      config: await loadConfig(options.config),
      login: { guests: options.guests ?? false, key: loginKeyOf(options.loginKey) },
      seatKey: keys.seatKey,
      mail: await host.mail(),
      matchmaker: host.client(MatchmakerDefinition, options.matchmaker),
      snapshots: host.client(SnapshotsDefinition, options.snapshot),
    };
    return startGateway(stack, context, parts, {
      listen: { host: options.host, port: options.port },
      readiness,
      adminPaths: ["/readyz"],
    });
  },

  async matchmaker(host: Host): Promise<number> {
    const { Matchmaker } = await import("../../services/matchmaker/matchmaker.ts");
    const matchmaker = new Matchmaker(host.context, {
      config: await loadConfig(host.options.config),
      store: await host.store(),
      mail: await host.mail(),
      snapshots: host.client(SnapshotsDefinition, host.options.snapshot),
    });
    host.stack.defer(() => matchmaker.stop());
    return host.serve(MatchmakerDefinition, matchmaker.api);
  },

  async worker(host: Host): Promise<number> {
    const { startWorker } = await import("./worker.ts");
    const { stack, context, options, keys } = host;
    const parts = {
      mail: await host.mail(),
      snapshots: host.client(SnapshotsDefinition, options.snapshot),
      seatKey: keys.seatKey,
    };
    return (await startWorker(stack, context, parts, options)).udpPort;
  },

  async snapshot(host: Host): Promise<number> {
    const { createSnapshots } = await import("../../services/snapshot/snapshots.ts");
    const parts = { store: await host.store(), mail: await host.mail(), gzip: zlibGzip };
    return host.serve(SnapshotsDefinition, createSnapshots(host.context, parts));
  },
};

export type ServiceName = keyof typeof SERVICES;

export function startService(name: ServiceName, context: Context, options: ServeOptions) {
  return Stack.build(async (stack) => {
    const host = new Host(stack, context, options, deriveClusterKeys(await readSecret(options)));
    const port = await SERVICES[name](host);
    collectDefaultMetrics({ register: context.metrics, eventLoopMonitoringPrecision: 100 });
    const adminPort = await startAdmin(
      stack,
      { host: options.host, port: options.adminPort },
      context.metrics,
      host.readiness,
    );
    return { port, adminPort };
  });
}
