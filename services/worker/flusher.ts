import type { SnapshotApi } from "../../platform/services.ts";
import type { Chunk } from "../../proto/gen/services.ts";
import type { Actor } from "./actor.ts";
import type { Supervisor } from "./supervisor.ts";

export const FLUSH_INTERVAL_MS = 250;
/** Rooms past this wait for the next batch. Only the backlog after an outage comes near it. */
const MAX_BATCH_BYTES = 16 * 1024 * 1024;

/** Sends the snapshot service a worker's new frames, one batch at a time. A tick never waits for it. */
export class Flusher {
  private busy = false;
  private readonly supervisor: Supervisor;
  private readonly snapshots: SnapshotApi;

  constructor(supervisor: Supervisor, snapshots: SnapshotApi) {
    this.supervisor = supervisor;
    this.snapshots = snapshots;
  }

  async flush(): Promise<void> {
    if (this.busy) return;
    this.busy = true;
    const { supervisor } = this;
    const actors: Actor[] = [];
    const chunks: Chunk[] = [];
    let bytes = 0;
    for (const actor of supervisor.actors.values()) {
      const chunk = bytes < MAX_BATCH_BYTES ? supervisor.chunkOf(actor) : undefined;
      if (!chunk) continue;
      actors.push(actor);
      chunks.push(chunk);
      bytes += chunk.frames.length;
    }
    // After a failure the next batch holds the same frames again.
    const reply = await this.snapshots.flush({ worker: supervisor.workerId, chunks }).catch(() => undefined);
    this.busy = false;
    for (const [i, receipt] of reply?.receipts.entries() ?? []) supervisor.acknowledge(actors[i]!, chunks[i]!, receipt);
  }
}
