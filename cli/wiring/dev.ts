import { randomBytes } from "node:crypto";
import { MemoryBus } from "../../platform/bus/memory.ts";
import type { Config } from "../../platform/config.ts";
import type { Context } from "../../platform/context.ts";
import { zlibGzip } from "../../platform/gzip.ts";
import { Mail } from "../../platform/mail.ts";
import { MemoryStore } from "../../platform/store/memory.ts";
import { isWildcard } from "../../platform/udp/listen.ts";
import { formatEndpoint } from "../../proto/match.ts";
import { Matchmaker } from "../../services/matchmaker/matchmaker.ts";
import { createSnapshots } from "../../services/snapshot/snapshots.ts";
import type { Worker } from "../../services/worker/worker.ts";
import { startGateway } from "./gateway.ts";
import { Stack } from "./stack.ts";
import { startWorker, type WorkerOptions } from "./worker.ts";

export interface DevOptions extends Pick<WorkerOptions, "host" | "udpPort" | "udpDriver" | "advertiseUdp"> {
  readonly port: number;
  readonly config: Config;
  readonly loginKey?: Uint8Array | undefined;
}

export interface Dev {
  readonly url: string;
  readonly udp: readonly string[];
  readonly udpPort: number;
  readonly worker: Worker;
  close(): Promise<void>;
}

/** Every service in one process, on in-memory adapters. */
export function startDev(context: Context, options: DevOptions): Promise<Dev> {
  return Stack.build(async (stack) => {
    const { host, port, config } = options;
    const store = new MemoryStore(context.runtime);
    stack.defer(() => store.close());
    const mail = new Mail(new MemoryBus(context.runtime), context.log);
    const seatKey = randomBytes(32);
    const snapshots = createSnapshots(context, { store, mail, gzip: zlibGzip });
    const matchmaker = new Matchmaker(context, { store, mail, snapshots, config });
    stack.defer(() => matchmaker.stop());
    const workerParts = { mail, snapshots, seatKey };
    const started = await startWorker(stack, context, workerParts, {
      ...options,
      socketHost: "127.0.0.1",
      socketPort: 0,
    });
    const login = { guests: true, key: options.loginKey };
    const boundPort = await startGateway(
      stack,
      context,
      { login, seatKey, snapshots, mail, matchmaker: matchmaker.api, config },
      {
        listen: { host, port },
        readiness: () => ({ worker: matchmaker.hasWorkers }),
        adminPaths: ["/healthz", "/readyz", "/metrics"],
      },
    );
    return {
      ...started,
      url: `http://${formatEndpoint({ host: isWildcard(host) ? "127.0.0.1" : host, port: boundPort })}`,
    };
  });
}
