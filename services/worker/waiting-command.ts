import { copy, copyOf } from "../../proto/bytes.ts";
import type { CommandList } from "../../proto/frame-codec.ts";

/** A command that waits keeps its whole page alive, so pages are small. */
const PAGE_BYTES = 512;

let page = new Uint8Array(PAGE_BYTES);
let used = 0;

/** A copy of a command, in a seat's list. Small ones share a page, since an array of its own costs each 200 bytes. */
export class WaitingCommand implements CommandList {
  /** The first frame that it may land in. */
  readonly frame: number;
  bytes: Uint8Array | undefined;
  start = 0;
  end = 0;
  next: WaitingCommand | undefined;

  /** With no bytes it is refused. */
  constructor(frame: number, bytes: Uint8Array | undefined, start: number, end: number) {
    this.frame = frame;
    if (!bytes) return;
    const length = end - start;
    if (length > PAGE_BYTES / 2) {
      this.bytes = copyOf(bytes, start, end);
      this.end = length;
      return;
    }
    if (used + length > PAGE_BYTES) {
      page = new Uint8Array(PAGE_BYTES);
      used = 0;
    }
    copy(bytes, start, end, page, used);
    this.bytes = page;
    this.start = used;
    used += length;
    this.end = used;
  }

  refuse(): void {
    this.bytes = undefined;
    this.end = this.start;
  }
}
