import { checksum } from "../sim/checksum.ts";
import { ByteQueue } from "./byte-queue.ts";
import { Reader } from "./bytes.ts";

/** A place between two frames of a log. */
export interface Place {
  readonly frame: number;
  readonly offset: number;
}

/** A count of frames and the CRC-32 of all of them, from the match's first. It tells two histories apart. */
export interface History {
  readonly frame: number;
  readonly hash: number;
}

export const BEGINNING: History = { frame: 0, hash: 0 };

/** A run of a match's frames, each after its length: the same bytes in a room, on the wire, in the store, in a client. */
export class FrameLog {
  readonly queue: ByteQueue;
  /** The number of the oldest frame that is kept. */
  firstFrame: number;
  /** The number of the next frame to be added. */
  nextFrame: number;
  private firstHash: number;
  private readonly cursor = new Reader();

  constructor({ frame, hash, offset = 0 }: History & { offset?: number } = BEGINNING, tail?: Uint8Array) {
    this.queue = new ByteQueue(offset);
    this.firstFrame = frame;
    this.nextFrame = frame;
    this.firstHash = hash;
    if (tail) this.addTail(tail);
  }

  add(bytes: Uint8Array, start: number, end: number): void {
    this.queue.varint(end - start).put(bytes, start, end);
    this.nextFrame++;
  }

  addTail(tail: Uint8Array): void {
    for (const reader = new Reader(tail); reader.left > 0; this.nextFrame++) reader.skip(reader.varint());
    this.queue.put(tail);
  }

  has(frame: number): boolean {
    return frame >= this.firstFrame && frame <= this.nextFrame;
  }

  /** Walks from `from`, or from the oldest frame, until it reaches either the frame or the offset. */
  seek(frame: number, offset = Number.POSITIVE_INFINITY, from?: Place): Place {
    const { queue } = this;
    const reader = this.cursor.reset(queue.bytes, (from?.offset ?? queue.start) - queue.base, queue.at);
    let number = from?.frame ?? this.firstFrame;
    for (; number < frame && reader.at + queue.base < offset && reader.left > 0; number++) reader.skip(reader.varint());
    return { frame: number, offset: reader.at + queue.base };
  }

  /** The nearest to `frame` that the log has. */
  markAt(frame: number): Place & History {
    const place = this.seek(frame);
    return { ...place, hash: checksum(this.queue.view(this.queue.start, place.offset), this.firstHash) };
  }

  /** Whether that history is the first part of this one, as far as can be told from what is kept. */
  follows({ frame, hash }: History): boolean {
    return this.has(frame) && this.markAt(frame).hash === hash;
  }

  /** The frame at `offset`. The reader is valid until the log is next used. */
  read(offset: number): Reader {
    const { queue } = this;
    const reader = this.cursor.reset(queue.bytes, offset - queue.base, queue.at);
    reader.end = reader.varint() + reader.at;
    return reader;
  }

  dropBefore(frame: number): void {
    const mark = this.markAt(frame);
    this.firstFrame = mark.frame;
    this.firstHash = mark.hash;
    this.queue.dropBefore(mark.offset);
  }

  dropFrom(frame: number): void {
    const place = this.seek(frame);
    this.nextFrame = place.frame;
    this.queue.at = place.offset - this.queue.base;
  }
}
