import type { SnapshotApi } from "../../platform/services.ts";
import type { Chunk } from "../../proto/gen/services.ts";
import type { Actor } from "./actor.ts";
import type { Supervisor } from "./supervisor.ts";

export const FLUSH_INTERVAL_MS = 250;
/** Rooms past this wait for the next batch. Only the backlog after an outage comes near it. */
const MAX_BATCH_BYTES = 16 * 1024 * 1024;

/** Sends the snapshot service a worker's new frames, one batch at a time. A tick never waits for it. */
export class Flusher {
  private flying: Promise<void> | undefined;
  private readonly supervisor: Supervisor;
  private readonly snapshots: SnapshotApi;
  private readonly worker: string;

  constructor(supervisor: Supervisor, snapshots: SnapshotApi, worker: string) {
    this.supervisor = supervisor;
    this.snapshots = snapshots;
    this.worker = worker;
  }

  /** Starts a batch of all rooms, unless one is under way. */
  flush(): void {
    this.flying ??= this.send(this.supervisor.actors.values());
  }

  /** Resolves after a batch of these rooms that began after the call, whether or not it was stored. */
  async flushNow(actors: readonly Actor[]): Promise<void> {
    while (this.flying) await this.flying;
    this.flying = this.send(actors);
    await this.flying;
  }

  private async send(all: Iterable<Actor>): Promise<void> {
    const { supervisor } = this;
    const actors: Actor[] = [];
    const chunks: Chunk[] = [];
    let bytes = 0;
    for (const actor of all) {
      const chunk = bytes < MAX_BATCH_BYTES ? supervisor.chunkOf(actor) : undefined;
      if (!chunk) continue;
      actors.push(actor);
      chunks.push(chunk);
      bytes += chunk.frames.length;
    }
    // After a failure the next batch holds the same frames again.
    const reply = await this.snapshots.flush({ worker: this.worker, chunks }).catch(() => undefined);
    this.flying = undefined;
    for (const [i, receipt] of reply?.receipts.entries() ?? []) supervisor.acknowledge(actors[i]!, chunks[i]!, receipt);
  }
}
