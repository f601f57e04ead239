import { readDirective } from "../../platform/directives.ts";
import { ticksIn } from "../../platform/queue-rules.ts";
import { type Placement, writeOutcome } from "../../platform/records.ts";
import { copy } from "../../proto/bytes.ts";
import type { Place } from "../../proto/frame-log.ts";
import { baseOf } from "../../proto/frame-reader.ts";
import {
  type Chunk,
  type Mark,
  type Occupant,
  type Receipt,
  type Restore,
  Receipt_Status as Status,
} from "../../proto/gen/services.ts";
import type { Room } from "./room.ts";
import type { Seat } from "./seat.ts";

/** A chunk ends at the first frame boundary past this. */
const CHUNK_BYTES = 256 * 1024;
/** A new owner reads back at least this far, so that it can fill the gaps of clients that lag. */
const RESUME_MS = 15_000;

const NONE: never[] = [];
const occupantOf = ({ index, tenure }: Seat): Occupant => ({ seat: index, tenure });

/** `fenced` means that the room may no longer write its match, and `unknown` that the store has lost it. */
export type Standing = "live" | "ended" | "fenced" | "unknown";

/** Keeps track of what the store has of one room, and makes the chunk that brings it up to date. */
export class Journal {
  /** It changes in place, or each would live long enough to need a full collection. */
  private readonly stored: { frame: number; offset: number };
  /** The offset in the room's log at which the store's log begins. */
  private origin = 0;
  private resumeFrame: number;
  private restore: Restore | undefined;
  /** By seat: the last tenure whose leaving the store has. */
  private readonly released = new Map<number, number>();
  /** Counts the times that the room was told of a directive. It asks the store until an answer covers the latest. */
  private prompts = 1;
  private askedPrompts = 0;
  private answeredPrompts = 0;
  private readonly room: Room;
  private readonly placement: Placement;

  constructor(room: Room, placement: Placement) {
    this.room = room;
    this.placement = placement;
    this.stored = { frame: room.log.nextFrame, offset: room.log.queue.end };
    this.resumeFrame = room.log.firstFrame;
  }

  prompt(): void {
    this.prompts++;
  }

  /** An empty chunk is sent too: its receipt is how a room learns that it has lost its match. */
  chunk(): Chunk {
    const { log, seats, outcome, setup, arbiter } = this.room;
    const { upload, checksums, inquiry, appeals } = arbiter;
    const { offset } = this.stored;
    const end = log.seek(log.nextFrame, offset + CHUNK_BYTES, this.stored);
    // A Buffer comes from a pool, and so spares the collector an allocation outside the heap.
    const frames = Buffer.allocUnsafe(end.offset - offset);
    copy(log.queue.bytes, offset - log.queue.base, end.offset - log.queue.base, frames, 0);
    this.askedPrompts = this.prompts;
    const resumeFrame = baseOf(
      Math.max(0, this.stored.frame - ticksIn(RESUME_MS, setup.rules)),
      setup.rules.keyframeInterval,
    );
    const resumes = resumeFrame > this.resumeFrame;
    const appealed = appeals?.current?.frame;
    return {
      matchId: setup.id,
      epoch: this.placement.owner.epoch,
      offset: offset - this.origin,
      frames,
      agreed:
        upload && upload.mark.frame <= end.frame
          ? { mark: this.inStore(upload.mark), sha256: upload.sha256 }
          : undefined,
      leftSeats: seats.some(this.isUnreleased) ? seats.filter(this.isUnreleased).map(occupantOf) : NONE,
      outcome: outcome && end.frame === log.nextFrame ? writeOutcome(outcome) : undefined,
      resume: resumes ? this.inStore(log.markAt(resumeFrame)) : undefined,
      restore: this.restore,
      // They ride on a write that is made anyway.
      checksums: resumes || outcome ? [...checksums] : NONE,
      directivesAfter: resumes || this.answeredPrompts < this.prompts ? this.room.directed : undefined,
      desync: inquiry?.news,
      appeal: appealed !== undefined && appealed <= end.frame && !outcome ? log.markAt(appealed) : undefined,
    };
  }

  acknowledge(chunk: Chunk, { status, logBytes, keyframe, ruling, directives }: Receipt): Standing {
    const { room } = this;
    const { log, arbiter } = room;
    if (status === Status.FAILED) return "live";
    if (status === Status.FENCED) return "fenced";
    if (status === Status.UNKNOWN) return "unknown";
    const offset = this.origin + logBytes;
    // The store has lost more than the room remembers, so the match must go on from what the store has.
    if (offset < log.queue.start) return "fenced";
    this.restore = undefined;
    this.setStored(log.seek(log.nextFrame, offset, offset >= this.stored.offset ? this.stored : undefined));
    if (status === Status.GAP) {
      this.reuploadKeyframe();
      return "live";
    }
    for (const { seat, tenure } of chunk.leftSeats) this.released.set(seat, tenure);
    this.answeredPrompts = this.askedPrompts;
    if (directives.length > 0) room.direct(directives.map(readDirective));
    if (chunk.resume) this.resumeFrame = chunk.resume.frame;
    const { upload, inquiry } = arbiter;
    if (upload && upload.mark.frame === chunk.agreed?.mark?.frame) {
      upload.announced = true;
      if (keyframe >= upload.mark.frame) arbiter.upload = undefined;
    }
    if (chunk.checksums.length > 0) arbiter.checksums.splice(0, chunk.checksums.length);
    if (inquiry && chunk.desync !== undefined) inquiry.stored = chunk.desync;
    if (ruling) arbiter.rule(ruling);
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
      fills: JSON.stringify(this.room.fills),
    };
    this.resumeFrame = start.frame;
    this.released.clear();
    this.setStored(start);
    this.reuploadKeyframe();
  }

  private readonly isUnreleased = ({ index, presence, tenure, vacant }: Seat): boolean =>
    presence === "left" && !vacant && this.released.get(index) !== tenure;

  private reuploadKeyframe(): void {
    if (!this.room.outcome) this.room.arbiter.reuploadKeyframe();
  }

  private setStored({ frame, offset }: Place): void {
    this.stored.frame = frame;
    this.stored.offset = offset;
    this.room.durableFrames = frame;
  }

  private inStore({ frame, offset, hash }: Mark): Mark {
    return { frame, offset: offset - this.origin, hash };
  }
}
