import { writeOutcome } from "../../platform/records.ts";
import type { LogMark } from "../../proto/frame-log.ts";
import { type Chunk, type Receipt, Receipt_Status as Status } from "../../proto/gen/services.ts";
import type { Room } from "./room.ts";

/** A chunk ends at the first frame boundary past this. */
const CHUNK_BYTES = 256 * 1024;

/** Keeps track of what the store has of one room, and makes the chunk that brings it up to date. */
export class Journal {
  private stored: LogMark = { frame: 0, offset: 0 };
  private readonly released = new Set<number>();
  private readonly room: Room;
  private readonly epoch: number;

  constructor(room: Room, epoch: number) {
    this.room = room;
    this.epoch = epoch;
  }

  /** An empty chunk is sent too: its receipt is how a room learns that it has lost its match. */
  chunk(): Chunk {
    const { log, seats, upload, outcome, setup } = this.room;
    const { offset } = this.stored;
    const end = log.seek(log.nextFrame, offset + CHUNK_BYTES, this.stored);
    const leftSeats: number[] = [];
    for (const { index, presence } of seats)
      if (presence === "left" && !this.released.has(index)) leftSeats.push(index);
    return {
      matchId: setup.id,
      epoch: this.epoch,
      offset,
      frames: log.queue.view(offset, end.offset).slice(),
      agreed: upload?.agreed,
      leftSeats,
      outcome: outcome && end.frame === log.nextFrame ? writeOutcome(outcome) : undefined,
    };
  }

  /** Says whether the room goes on, is over with its outcome stored, or may no longer write its match. */
  acknowledge(chunk: Chunk, { status, logBytes, keyframe }: Receipt): "live" | "ended" | "lost" {
    const { room } = this;
    const { log } = room;
    if (status === Status.FAILED) return "live";
    if (status === Status.FENCED || status === Status.UNKNOWN || logBytes < log.queue.start) return "lost";
    this.stored = log.seek(log.nextFrame, logBytes, logBytes >= this.stored.offset ? this.stored : undefined);
    room.durableFrames = this.stored.frame;
    if (status === Status.GAP) return "live";
    for (const seat of chunk.leftSeats) this.released.add(seat);
    if (room.upload && room.upload.agreed === chunk.agreed) {
      room.upload.announced = true;
      if (keyframe >= chunk.agreed.frame) room.upload = undefined;
    }
    return chunk.outcome === undefined ? "live" : "ended";
  }
}
