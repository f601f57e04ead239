import { ticksIn } from "../../platform/queue-rules.ts";
import { type Placement, writeOutcome } from "../../platform/records.ts";
import type { Place } from "../../proto/frame-log.ts";
import { baseOf } from "../../proto/frame-reader.ts";
import {
  type Chunk,
  type Mark,
  type Receipt,
  type Restore,
  Receipt_Status as Status,
} from "../../proto/gen/services.ts";
import type { Room } from "./room.ts";

/** A chunk ends at the first frame boundary past this. */
const CHUNK_BYTES = 256 * 1024;
/** A new owner reads back at least this far, so that it can fill the gaps of clients that lag. */
const RESUME_MS = 15_000;

/** `fenced` means that the room may no longer write its match, and `unknown` that the store has lost it. */
export type Standing = "live" | "ended" | "fenced" | "unknown";

/** Keeps track of what the store has of one room, and makes the chunk that brings it up to date. */
export class Journal {
  private stored: Place;
  /** The offset in the room's log at which the store's log begins. */
  private origin = 0;
  private resumeFrame: number;
  private restore: Restore | undefined;
  private readonly released = new Set<number>();
  private readonly room: Room;
  private readonly placement: Placement;

  constructor(room: Room, placement: Placement) {
    this.room = room;
    this.placement = placement;
    this.stored = { frame: room.log.nextFrame, offset: room.log.queue.end };
    this.resumeFrame = room.log.firstFrame;
  }

  /** An empty chunk is sent too: its receipt is how a room learns that it has lost its match. */
  chunk(): Chunk {
    const { log, seats, upload, outcome, setup } = this.room;
    const { offset } = this.stored;
    const end = log.seek(log.nextFrame, offset + CHUNK_BYTES, this.stored);
    const leftSeats: number[] = [];
    for (const { index, presence } of seats)
      if (presence === "left" && !this.released.has(index)) leftSeats.push(index);
    const resumeFrame = baseOf(
      Math.max(0, this.stored.frame - ticksIn(RESUME_MS, setup.rules)),
      setup.rules.keyframeInterval,
    );
    return {
      matchId: setup.id,
      epoch: this.placement.owner.epoch,
      offset: offset - this.origin,
      frames: log.queue.view(offset, end.offset).slice(),
      agreed:
        upload && upload.mark.frame <= end.frame
          ? { mark: this.inStore(upload.mark), sha256: upload.sha256 }
          : undefined,
      leftSeats,
      outcome: outcome && end.frame === log.nextFrame ? writeOutcome(outcome) : undefined,
      resume: resumeFrame > this.resumeFrame ? this.inStore(log.markAt(resumeFrame)) : undefined,
      restore: this.restore,
    };
  }

  acknowledge(chunk: Chunk, { status, logBytes, keyframe }: Receipt): Standing {
    const { room } = this;
    const { log } = room;
    if (status === Status.FAILED) return "live";
    if (status === Status.FENCED) return "fenced";
    if (status === Status.UNKNOWN) return "unknown";
    const offset = this.origin + logBytes;
    // The store has lost more than the room remembers, so the match must go on from what the store has.
    if (offset < log.queue.start) return "fenced";
    this.restore = undefined;
    this.setStored(log.seek(log.nextFrame, offset, offset >= this.stored.offset ? this.stored : undefined));
    if (status === Status.GAP) {
      room.reuploadKeyframe();
      return "live";
    }
    for (const seat of chunk.leftSeats) this.released.add(seat);
    if (chunk.resume) this.resumeFrame = chunk.resume.frame;
    if (room.upload && room.upload.mark.frame === chunk.agreed?.mark?.frame) {
      room.upload.announced = true;
      if (keyframe >= room.upload.mark.frame) room.upload = undefined;
    }
    return chunk.outcome === undefined ? "live" : "ended";
  }

  /** Writes the match again, from the oldest frame in memory: first onto what the store has, or else in its place. */
  beginAgain(): void {
    const { log, setup } = this.room;
    const start = log.markAt(log.firstFrame);
    if (this.restore) this.origin = start.offset;
    this.restore = {
      setup: JSON.stringify(setup),
      placement: JSON.stringify(this.placement),
      from: this.inStore(start),
    };
    this.resumeFrame = start.frame;
    this.released.clear();
    this.setStored(start);
    this.room.reuploadKeyframe();
  }

  private setStored(place: Place): void {
    this.stored = place;
    this.room.durableFrames = place.frame;
  }

  private inStore({ frame, offset, hash }: Mark): Mark {
    return { frame, offset: offset - this.origin, hash };
  }
}
