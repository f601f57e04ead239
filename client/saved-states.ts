import { Writer } from "../proto/bytes.ts";
import type { SavedState } from "../sim/simulation.ts";

/** A copy of a saved state, in memory that is used again for the next. */
class Slot extends Writer {
  /** -1 while it is empty. */
  frame = -1;

  keep(frame: number, bytes: Uint8Array): void {
    this.frame = frame;
    this.at = 0;
    this.put(bytes);
  }

  get saved(): SavedState {
    return { frame: this.frame, bytes: this.bytes.subarray(0, this.at) };
  }
}

/** The states that a client may need again: to rewind to, and to upload as keyframes. */
export class SavedStates {
  /** The newest at a durable frame. While it is empty, that is the match's beginning. */
  private safe = new Slot(0);
  /** The one that takes its place once its frame is durable. */
  private next = new Slot(0);
  /** Oldest first. A vote on a keyframe may be decided after the next one has been saved. */
  private readonly keyframes = [new Slot(0), new Slot(0)];

  constructor(keyframe: SavedState | undefined) {
    if (!keyframe) return;
    this.safe.keep(keyframe.frame, keyframe.bytes);
    this.keepKeyframe(keyframe.frame, keyframe.bytes);
  }

  get safeFrame(): number {
    return Math.max(0, this.safe.frame);
  }

  get safeState(): SavedState | undefined {
    return this.safe.frame < 0 ? undefined : this.safe.saved;
  }

  /** Returns whether a newer state has become safe. */
  advance(durableFrames: number): boolean {
    if (this.next.frame < 0 || this.next.frame > durableFrames) return false;
    [this.safe, this.next] = [this.next, this.safe];
    this.next.frame = -1;
    return true;
  }

  /** While the last one offered is not yet durable, this one is passed over. */
  offer(frame: number, bytes: Uint8Array): void {
    if (this.next.frame < 0) this.next.keep(frame, bytes);
  }

  keepKeyframe(frame: number, bytes: Uint8Array): void {
    if (this.keyframes.some((slot) => slot.frame === frame)) return;
    this.keyframes.sort((a, b) => a.frame - b.frame)[0]!.keep(frame, bytes);
  }

  /** A copy. */
  keyframe(frame: number): Uint8Array | undefined {
    return this.keyframes.find((slot) => slot.frame === frame)?.finish();
  }

  dropAfter(frame: number): void {
    for (const slot of [this.next, ...this.keyframes]) if (slot.frame > frame) slot.frame = -1;
  }
}
