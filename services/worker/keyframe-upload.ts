import type { Mark } from "../../proto/gen/services.ts";
import type { Seat } from "./seat.ts";

export const UPLOAD_PATIENCE_MS = 5000;

/** Gets one agreed keyframe into the store, by asking the seats that hold it, one after another. */
export class KeyframeUpload {
  readonly mark: Mark;
  readonly sha256: string;
  /** The snapshot service has the hash, so it will take the upload. */
  announced = false;
  /** The seat that is being asked, or -1. */
  asked = -1;
  private patienceLeft = 0;
  private readonly tried = new Set<number>();
  private readonly holds: (seat: number) => boolean;

  constructor(mark: Mark, sha256: string, holds: (seat: number) => boolean) {
    this.mark = mark;
    this.sha256 = sha256;
    this.holds = holds;
  }

  /** The same upload, from its beginning. */
  again(): KeyframeUpload {
    return new KeyframeUpload(this.mark, this.sha256, this.holds);
  }

  tick(seats: readonly Seat[], patienceTicks: number): void {
    if (!this.announced || (seats[this.asked]?.presence === "present" && --this.patienceLeft > 0)) return;
    const holders = seats.filter(({ index, presence }) => presence === "present" && this.holds(index));
    if (holders.every(({ index }) => this.tried.has(index))) this.tried.clear();
    const untried = holders.filter(({ index }) => !this.tried.has(index));
    const healthy = untried.filter(({ predicted }) => !predicted);
    const choices = healthy.length > 0 ? healthy : untried;
    // The hash picks among equals, so that no one player pays for every keyframe.
    this.asked = choices[Number.parseInt(this.sha256.slice(0, 4), 16) % choices.length]?.index ?? -1;
    this.tried.add(this.asked);
    this.patienceLeft = patienceTicks;
  }
}
