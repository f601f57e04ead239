// Each direction of a connection carries one ordered byte stream of length-prefixed records: frames down, inputs and
// reports up. A packet holds segments of it, so a record may span datagrams. Loss is covered by repeating new bytes on
// four ticks, and past that by the receiver naming its gap. Nothing here has a timer.
import { ByteQueue } from "./byte-queue.ts";
import { copy, Malformed, type Reader, type Writer, widen } from "./bytes.ts";

const OFFSET_WIDTH = 2 ** 24;
/** No byte is sent further than this past the acknowledged offset. */
const WINDOW_BYTES = 256 * 1024;
/** Separate runs that a receiver holds beyond a gap. A segment that would add one more counts as lost. */
const MAX_RUNS = 64;
/** Offset and length of the two segments that a datagram can hold. */
export const SEGMENT_OVERHEAD_BYTES = 10;

export class StreamSender {
  /** These offsets count from `origin`, the place in the queue where this connection's stream begins. */
  private acked = 0;
  sent = 0;
  private sentOneTickAgo = 0;
  private sentTwoTicksAgo = 0;
  private sentThreeTicksAgo = 0;
  private gapEnd = 0;
  /** A gap too large for one tick is swept over several. */
  private sweepEnd = 0;
  private fillFrom = 0;
  private fillTo = 0;
  private headFrom = 0;
  private readonly queue: ByteQueue;
  private readonly origin: number;

  constructor(queue: ByteQueue, origin: number) {
    this.queue = queue;
    this.origin = origin;
  }

  /** The queue offset before which the peer has everything. */
  get confirmed(): number {
    return this.origin + this.acked;
  }

  acknowledge(lowOffset: number, gapBytes: number): void {
    const offset = widen(lowOffset, OFFSET_WIDTH, this.acked);
    if (offset < this.acked) return;
    if (offset + gapBytes > this.sent) throw new Malformed("it acknowledges what was never sent");
    this.acked = offset;
    this.gapEnd = offset + gapBytes;
  }

  /** Stops filling the gap until the peer names it again. */
  forgetGap(): void {
    this.gapEnd = 0;
  }

  /** Chooses what this tick sends: first the gap, then new bytes, then repeats of the three ticks before. */
  plan(budgetBytes: number): void {
    const { acked, sent } = this;
    const end = Math.min(this.queue.end - this.origin, acked + WINDOW_BYTES);
    let left = budgetBytes;
    this.fillFrom = this.fillTo;
    if (this.gapEnd > acked) {
      if (Math.max(this.fillTo, acked) >= Math.min(this.sweepEnd, this.gapEnd)) {
        this.fillFrom = acked;
        this.sweepEnd = this.gapEnd;
      } else if (this.fillFrom < acked) this.fillFrom = acked;
      this.fillTo = Math.min(this.sweepEnd, this.fillFrom + Math.max(left >> 1, left - (end - sent)));
      left -= this.fillTo - this.fillFrom;
    }
    this.sent = Math.min(end, sent + left);
    this.headFrom = Math.max(acked, this.sentThreeTicksAgo, this.sent - left);
    if (this.fillFrom <= this.headFrom && this.headFrom < this.fillTo) this.headFrom = this.fillTo;
    this.sentThreeTicksAgo = this.sentTwoTicksAgo;
    this.sentTwoTicksAgo = this.sentOneTickAgo;
    this.sentOneTickAgo = sent;
  }

  /** Writes up to `spaceBytes` of the plan, and returns whether any is left for another datagram. */
  write(out: Writer, spaceBytes: number): boolean {
    const fill = Math.min(spaceBytes, this.fillTo - this.fillFrom);
    if (fill > 0) this.writeSegment(out, this.fillFrom, fill);
    this.fillFrom += fill;
    const head = Math.min(spaceBytes - fill, this.sent - this.headFrom);
    // An empty segment still tells the peer how far the stream goes, so that it can name a gap.
    if (head > 0 || this.acked < this.sent) this.writeSegment(out, this.headFrom, head);
    this.headFrom += head;
    return this.fillFrom < this.fillTo || this.headFrom < this.sent;
  }

  private writeSegment(out: Writer, offset: number, length: number): void {
    const start = this.origin + offset - this.queue.base;
    out
      .u24(offset)
      .varint(length)
      .put(this.queue.bytes, start, start + length);
  }
}

/** Records mostly arrive whole and in order, so receivers take turns with one queue, which stays in the cache. */
let spareQueue: ByteQueue | undefined;

export class StreamReceiver {
  /** Every byte before this offset has arrived. */
  received = 0;
  /** It ends at the furthest offset that the peer has told of, so it may have holes after `received`. */
  private queue: ByteQueue | undefined;
  /** Start and end of each run that arrived beyond a gap, in order. */
  private runs: [number, number][] | undefined;
  furthest = 0;

  /** How far past `received` the last missing byte lies; 0 if none is known to be missing. */
  get gapBytes(): number {
    if (this.furthest === this.received) return 0;
    const last = this.runs?.at(-1);
    return (last?.[1] === this.furthest ? last[0] : this.furthest) - this.received;
  }

  /** Takes the segments that fill the rest of a packet. */
  read(packet: Reader): void {
    while (packet.left > 0) {
      const offset = widen(packet.u24(), OFFSET_WIDTH, this.received);
      const length = packet.varint();
      const at = packet.skip(length);
      const end = offset + length;
      if (offset < 0 || end > this.received + WINDOW_BYTES) throw new Malformed("a segment lies outside the window");
      if (end <= this.received) continue;
      const inOrder = offset <= this.received && this.furthest === this.received;
      if (!this.queue) {
        this.queue = (spareQueue ?? new ByteQueue()).clear(this.received);
        spareQueue = undefined;
      }
      if (end > this.furthest) {
        this.queue.reserve(end - this.furthest);
        this.furthest = end;
      }
      const from = Math.max(offset, this.received);
      copy(packet.bytes, at + from - offset, at + length, this.queue.bytes, from - this.queue.base);
      if (inOrder) this.received = end;
      else if (length > 0) this.addRun(from, end);
    }
  }

  /** Points `record` at the next whole record, if there is one. It stays valid until the next call. */
  next(record: Reader, maxBytes: number): boolean {
    const { queue } = this;
    if (!queue) return false;
    if (queue.start === this.furthest) {
      spareQueue = queue;
      this.queue = undefined;
      return false;
    }
    queue.dropBefore(queue.start);
    record.reset(queue.bytes, queue.start - queue.base, this.received - queue.base);
    let lengthEnd = record.at;
    while (lengthEnd < record.end && queue.bytes[lengthEnd]! >= 128) lengthEnd++;
    if (lengthEnd === record.end && record.left < 8) return false;
    const length = record.varint();
    if (length > maxBytes) throw new Malformed(`a record of ${length} bytes is over the limit of ${maxBytes}`);
    if (length > record.left) return false;
    record.end = record.at + length;
    queue.start = queue.base + record.end;
    return true;
  }

  private addRun(start: number, end: number): void {
    this.runs ??= [];
    const { runs } = this;
    const run: [number, number] = [start, end];
    let first = 0;
    while (first < runs.length && runs[first]![1] < start) first++;
    let after = first;
    for (; after < runs.length && runs[after]![0] <= end; after++) {
      run[0] = Math.min(run[0], runs[after]![0]);
      run[1] = Math.max(run[1], runs[after]![1]);
    }
    if (run[0] === this.received) {
      this.received = run[1];
      runs.splice(0, after);
    } else if (after > first || runs.length < MAX_RUNS) runs.splice(first, after - first, run);
  }
}
