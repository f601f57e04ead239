import { checksum } from "../sim/checksum.ts";
import { ByteQueue } from "./byte-queue.ts";
import { Malformed, Reader } from "./bytes.ts";
import { logHashOf } from "./frame-codec.ts";

/** A place between two frames of a log. */
export interface LogMark {
  readonly frame: number;
  readonly offset: number;
}

/** A run of a match's frames, each after its length: the same bytes in a room, on the wire, in the store, in a client. */
export class FrameLog {
  readonly queue = new ByteQueue();
  /** The number of the oldest frame that is kept. */
  firstFrame: number;
  /** The number of the next frame to be added. */
  nextFrame: number;
  /** CRC-32 of the match's whole log so far. It tells two histories apart. */
  hash = 0;
  private readonly cursor = new Reader();

  constructor(firstFrame = 0) {
    this.firstFrame = firstFrame;
    this.nextFrame = firstFrame;
  }

  /** Begins a log with a tail that follows a keyframe, keeping the frames before `endFrame`. */
  static fromTail(frame: number, tail: Uint8Array, endFrame = Number.POSITIVE_INFINITY): FrameLog {
    const log = new FrameLog(frame);
    log.addTail(tail, endFrame);
    return log;
  }

  add(bytes: Uint8Array, start: number, end: number): void {
    const { queue } = this;
    if (queue.end === 0) {
      const hash = logHashOf(this.cursor.reset(bytes, start, end));
      if (hash === undefined) throw new Malformed("a log must begin with a base frame");
      this.hash = hash;
    }
    const offset = queue.end;
    queue.varint(end - start).put(bytes, start, end);
    this.hash = checksum(queue.view(offset), this.hash);
    this.nextFrame++;
  }

  addTail(tail: Uint8Array, endFrame = Number.POSITIVE_INFINITY): void {
    const reader = new Reader(tail);
    while (reader.left > 0 && this.nextFrame < endFrame) this.add(tail, reader.skip(reader.varint()), reader.at);
  }

  /** Walks from `from`, or from the oldest frame, until it reaches either the frame or the offset. */
  seek(frame: number, offset = Number.POSITIVE_INFINITY, from?: LogMark): LogMark {
    const { queue } = this;
    const reader = this.cursor.reset(queue.bytes, (from?.offset ?? queue.start) - queue.base, queue.at);
    let number = from?.frame ?? this.firstFrame;
    for (; number < frame && reader.at + queue.base < offset && reader.left > 0; number++) reader.skip(reader.varint());
    return { frame: number, offset: reader.at + queue.base };
  }

  dropBefore(frame: number): void {
    const mark = this.seek(frame);
    this.firstFrame = mark.frame;
    this.queue.dropBefore(mark.offset);
  }

  /** Takes the oldest frame out. The reader is valid until the log is next used. */
  shift(): Reader {
    const { queue } = this;
    queue.dropBefore(queue.start);
    const reader = this.cursor.reset(queue.bytes, queue.start - queue.base, queue.at);
    const length = reader.varint();
    reader.end = reader.at + length;
    queue.start = queue.base + reader.end;
    this.firstFrame++;
    return reader;
  }
}
