import { encode } from "@msgpack/msgpack";
import { infoOf, type Match, readMatch } from "../../platform/records.ts";
import type { SnapshotApi } from "../../platform/services.ts";
import { Waiters } from "../../platform/waiters.ts";
import { FrameLog } from "../../proto/frame-log.ts";
import type { RejoinState } from "../../proto/gen/services.ts";
import type { Rejoin } from "../../proto/match.ts";
import type { Runtime } from "../../proto/runtime.ts";
import { ReadCache } from "./read-cache.ts";

const MATCH_TTL_MS = 1000;
/** Well inside the gap that a worker fills from memory, so a cached tail always joins up with the live frames. */
const REJOIN_TTL_MS = 10_000;
/** An answer that a newer keyframe has outdated is still given while seats keep asking this often. */
const STORM_GAP_MS = 1500;
const HOLD_MS = 5000;

/** Where a client stands that still has its state. */
export interface Position {
  readonly frame: number;
  readonly hash: number;
}

/** One read of a match's keyframe and tail, encoded once for all its seats. */
class RejoinAnswer {
  readonly whole: Uint8Array;
  outdated = false;
  askedMs = 0;
  private readonly match: string;
  private readonly frame: number;
  private readonly tail: Uint8Array;

  constructor({ match, frame, keyframe, tail }: RejoinState) {
    this.match = JSON.stringify(infoOf(readMatch(match!)));
    this.frame = frame;
    this.whole = pack({ match: this.match, frame, continues: false, keyframe, tail });
    // The tail is the encoding's last value. A view of it there lets go of the message that it came in.
    this.tail = this.whole.subarray(this.whole.length - tail.length);
  }

  after({ frame, hash }: Position): Uint8Array {
    const known = FrameLog.fromTail(this.frame, this.tail, frame);
    if (frame <= this.frame || known.nextFrame !== frame || known.hash !== hash) return this.whole;
    return pack({ match: this.match, frame, continues: true, tail: this.tail.subarray(known.queue.end) });
  }
}

function pack(rejoin: Rejoin<string>): Uint8Array {
  const initialBufferSize = Buffer.byteLength(rejoin.match) + (rejoin.keyframe?.length ?? 0) + rejoin.tail.length + 128;
  return encode(rejoin, { ignoreUndefined: true, initialBufferSize });
}

/** What a gateway knows of matches. */
export class Matches {
  readonly waiters: Waiters;
  private readonly runtime: Runtime;
  private readonly records: ReadCache<Match>;
  private readonly answers: ReadCache<RejoinAnswer>;

  constructor(runtime: Runtime, snapshots: SnapshotApi, cacheBytes: number) {
    this.runtime = runtime;
    this.waiters = new Waiters(runtime);
    this.records = new ReadCache(runtime, {
      ttlMs: MATCH_TTL_MS,
      maxBytes: 32 * 1024 * 1024,
      sizeOf: ({ setup }) => 1024 * setup.seats.length,
      read: async (matchId) => {
        const match = readMatch(await snapshots.readMatch({ matchId }));
        // The news of the end may have been lost on the bus.
        if (match.outcome) this.answers.forget(matchId);
        return match;
      },
    });
    this.answers = new ReadCache(runtime, {
      ttlMs: REJOIN_TTL_MS,
      maxBytes: cacheBytes,
      sizeOf: ({ whole }) => whole.buffer.byteLength,
      read: async (matchId) => new RejoinAnswer(await snapshots.readRejoin({ matchId })),
    });
  }

  read(matchId: string): Promise<Match> {
    return this.records.get(matchId);
  }

  /** Answers when the match has ended or has an owner after `epoch`, or else after a few seconds. */
  watch(matchId: string, epoch: number): Promise<Match> {
    const changed = ({ outcome, placement }: Match): boolean => outcome !== undefined || placement.owner.epoch > epoch;
    return this.waiters.hold(matchId, HOLD_MS, () => this.read(matchId), changed);
  }

  async rejoin(matchId: string, position: Position | undefined): Promise<Uint8Array> {
    const cached = this.answers.peek(matchId);
    if (cached?.outdated && this.runtime.now() - cached.askedMs > STORM_GAP_MS) this.answers.forget(matchId);
    const answer = await this.answers.get(matchId);
    answer.askedMs = this.runtime.now();
    return position ? answer.after(position) : answer.whole;
  }

  changed(matchId: string, change: "keyframe" | "owner" | "outcome"): void {
    if (change === "keyframe") {
      const cached = this.answers.peek(matchId);
      if (cached) cached.outdated = true;
      return;
    }
    this.records.forget(matchId);
    this.answers.forget(matchId);
    this.waiters.wake(matchId);
  }

  purge(): void {
    this.records.purge();
    this.answers.purge();
  }
}
