import { type Ballot, type Tally, Vote } from "./vote.ts";

/** A vote on the state at one frame. */
export class Question {
  readonly kind: "checksum" | "hash";
  readonly frame: number;
  readonly vote: Vote;
  tally: Tally = { state: "open" };
  ruled = false;

  constructor(kind: "checksum" | "hash", frame: number, seats: number) {
    this.kind = kind;
    this.frame = frame;
    this.vote = new Vote(seats);
  }
}

/** The latest questions of one kind. Of one that all seats have answered alike, it keeps only the answer. */
export class Questions {
  readonly interval: number;
  private readonly frames: number[];
  private readonly kept: (Question | Ballot | undefined)[];

  constructor(interval: number, rememberFrames: number) {
    const length = Math.ceil(rememberFrames / interval);
    this.interval = interval;
    this.frames = new Array(length).fill(0);
    this.kept = new Array(length).fill(undefined);
  }

  get(frame: number): Question | Ballot | undefined {
    const at = this.placeOf(frame);
    return this.frames[at] === frame ? this.kept[at] : undefined;
  }

  set(frame: number, kept: Question | Ballot): void {
    const at = this.placeOf(frame);
    if (frame < this.frames[at]!) return;
    this.frames[at] = frame;
    this.kept[at] = kept;
  }

  private placeOf(frame: number): number {
    return (frame / this.interval) % this.frames.length;
  }
}
