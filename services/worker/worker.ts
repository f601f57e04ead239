import { bytesToHex } from "@noble/hashes/utils.js";
import type { Context } from "../../platform/context.ts";
import { censusTopic, LOAD_INTERVAL_MS, loadTopic, type Mail, workerTopic } from "../../platform/mail.ts";
import type { WorkerAddress } from "../../platform/records.ts";
import type { SnapshotApi } from "../../platform/services.ts";
import type { UdpDriver, UdpSocket } from "../../platform/udp/sockets.ts";
import { Sealer } from "../../proto/channel.ts";
import type { Cipher } from "../../proto/ciphers/cipher.ts";
import { every } from "../../proto/runtime.ts";
import { FLUSH_INTERVAL_MS, Flusher } from "./flusher.ts";
import { WorkerMetrics } from "./metrics.ts";
import { Supervisor } from "./supervisor.ts";
import { Switchboard } from "./switchboard.ts";

/** Per socket: six times what 10,000 players send in a slot at 15 Hz. The rest waits in the kernel's buffer. */
const PACKETS_PER_SLOT = 4096;

export interface WorkerParts {
  readonly mail: Mail;
  readonly snapshots: SnapshotApi;
  readonly cipher: Cipher;
  readonly seatKey: Uint8Array;
  /** The most seats that it takes. */
  readonly capacity: number;
}

export interface WorkerNetwork {
  readonly driver: Pick<UdpDriver, "flush" | "unsent">;
  readonly sockets: readonly UdpSocket[];
  readonly address: WorkerAddress;
}

/** Joins a worker's cores to the clock, the bus, the snapshot service and the sockets. */
export class Worker {
  readonly supervisor: Supervisor;
  readonly switchboard: Switchboard;
  readonly metrics: WorkerMetrics;
  private readonly context: Context;
  private readonly parts: WorkerParts;
  private stops: (() => void)[] = [];

  constructor(context: Context, parts: WorkerParts) {
    const { runtime } = context;
    this.context = context;
    this.parts = parts;
    this.metrics = new WorkerMetrics(context.metrics);
    this.supervisor = new Supervisor(context, this.metrics, bytesToHex(runtime.randomBytes(8)), parts.capacity);
    const { supervisor, metrics } = this;
    this.switchboard = new Switchboard({
      runtime,
      supervisor,
      metrics,
      sealer: new Sealer(parts.cipher),
      seatKey: parts.seatKey,
    });
  }

  /** The sockets must hand their packets to the switchboard. */
  start(network: WorkerNetwork): void {
    const { runtime } = this.context;
    const { mail, snapshots } = this.parts;
    const { supervisor } = this;
    const { workerId: id, capacity } = supervisor;
    const flusher = new Flusher(supervisor, snapshots);
    const publishLoad = (): void =>
      mail.publish(loadTopic, { ...network.address, id, capacity, seats: supervisor.seats });
    this.metrics.mirror(
      "tickmesh_packets_unsent_total",
      "Packets that the system would not take.",
      () => network.driver.unsent,
    );
    this.stops = [
      mail.subscribe(workerTopic(id), (message) => supervisor.handle(message)),
      mail.subscribe(censusTopic, publishLoad),
      every(runtime, LOAD_INTERVAL_MS, publishLoad),
      every(runtime, FLUSH_INTERVAL_MS, () => void flusher.flush()),
      this.runSlots(network),
    ];
    publishLoad();
  }

  stop(): void {
    for (const stop of this.stops.splice(0)) stop();
  }

  private runSlots({ driver, sockets }: WorkerNetwork): () => void {
    const { runtime } = this.context;
    const { supervisor, switchboard } = this;
    const slot = (): void => {
      const nowMs = runtime.now();
      supervisor.tick(nowMs);
      driver.flush();
      switchboard.beginSlot(nowMs);
      for (const socket of sockets) socket.poll(PACKETS_PER_SLOT);
      driver.flush();
      cancel = runtime.after(supervisor.scheduler.nextDeadlineMs - runtime.now(), slot);
    };
    let cancel = runtime.after(0, slot);
    return () => cancel();
  }
}
