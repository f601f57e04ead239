import { copy } from "../../proto/bytes.ts";
import type { CommandList } from "../../proto/frame-codec.ts";

/** Most commands fit. A larger one gets memory of its own. */
const SMALL_BYTES = 32;
const MAX_SPARE = 1024;

/** A copy of a command, in a seat's list. They are used again, since new ones would be most of the collector's work. */
export class WaitingCommand implements CommandList {
  private static spare: WaitingCommand | undefined;
  private static spareCount = 0;

  /** The first frame that it may land in. */
  frame = 0;
  bytes: Uint8Array | undefined;
  length = 0;
  next: WaitingCommand | undefined;
  private readonly small = new Uint8Array(SMALL_BYTES);

  /** With no bytes it is refused. */
  static of(frame: number, bytes: Uint8Array | undefined, start: number, end: number): WaitingCommand {
    const { spare } = WaitingCommand;
    const command = spare ?? new WaitingCommand();
    if (spare) WaitingCommand.spareCount--;
    WaitingCommand.spare = command.next;
    command.next = undefined;
    command.frame = frame;
    if (!bytes) return command;
    command.length = end - start;
    command.bytes = command.length > SMALL_BYTES ? new Uint8Array(command.length) : command.small;
    copy(bytes, start, end, command.bytes, 0);
    return command;
  }

  /** Nobody may read any of the list after this. */
  static release(list: WaitingCommand): void {
    for (let command: WaitingCommand | undefined = list; command && WaitingCommand.spareCount < MAX_SPARE; ) {
      const next: WaitingCommand | undefined = command.next;
      command.refuse();
      command.next = WaitingCommand.spare;
      WaitingCommand.spare = command;
      WaitingCommand.spareCount++;
      command = next;
    }
  }

  refuse(): void {
    this.bytes = undefined;
    this.length = 0;
  }
}
