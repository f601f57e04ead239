import type { Writer } from "../proto/bytes.ts";
import type { Accept } from "../proto/data-packet.ts";
import { MAX_WAITING_BYTES, MAX_WAITING_COMMANDS } from "../proto/limits.ts";
import { type Report, writeMessage } from "../proto/messages.ts";

interface Command {
  /** What `match.command()` returned. */
  readonly id: number;
  /** Its place among all of the seat's commands, whichever client gave them. */
  readonly number: number;
  readonly stamp: number;
  readonly bytes: Uint8Array;
}

export type RefusalReason = "too-old" | "backlog";

/** What a seat has to tell its room. It outlives connections, and brings each new one up to date. */
export class Outbox {
  readonly held: Uint8Array;
  ready = false;
  private heldChanged = true;
  private nextId = 0;
  private nextNumber: number | undefined;
  /** Commands that no durable frame has settled yet, in order. */
  private readonly commands: Command[] = [];
  private commandBytes = 0;
  /** The number of the next command to write on this connection. */
  private writtenBefore = 0;
  private writtenStamp = -1;
  /** Those that a new connection repeats: the latest of each type. */
  private readonly latestReports = new Map<Report["type"], Report>();
  private unwrittenReports: Report[] = [];
  /** Refusals that have been passed on, among the commands that are still kept. */
  private readonly told = new Set<number>();
  private readonly onRefused: (id: number, reason: RefusalReason) => void;

  constructor(heldBytes: number, onRefused: (id: number, reason: RefusalReason) => void) {
    this.held = new Uint8Array(heldBytes);
    this.onRefused = onRefused;
  }

  get pendingCommands(): number {
    return this.commands.length;
  }

  hold(bytes: Uint8Array): void {
    if (bytes.every((byte, i) => byte === this.held[i])) return;
    this.held.set(bytes);
    this.heldChanged = true;
  }

  command(bytes: Uint8Array, stamp: number): number {
    const id = this.nextId++;
    if (
      this.nextNumber === undefined ||
      this.commands.length >= MAX_WAITING_COMMANDS ||
      this.commandBytes >= MAX_WAITING_BYTES
    ) {
      // Later, so that the caller has the id first.
      queueMicrotask(() => this.onRefused(id, "backlog"));
      return id;
    }
    this.commands.push({ id, number: this.nextNumber++, stamp, bytes: new Uint8Array(bytes) });
    this.commandBytes += bytes.length;
    return id;
  }

  report(report: Report): void {
    this.latestReports.set(report.type, report);
    this.unwrittenReports.push(report);
  }

  forgetReports(): void {
    this.latestReports.clear();
    this.unwrittenReports = [];
  }

  /** A new connection holds the seat. */
  accept({ nextCommand, refused }: Accept): void {
    this.nextNumber ??= nextCommand;
    this.writtenBefore = nextCommand;
    this.writtenStamp = -1;
    this.heldChanged = true;
    this.unwrittenReports = [...this.latestReports.values()];
    for (const number of refused) this.refuse(number);
  }

  refuse(number: number): void {
    const command = this.commands[number - (this.commands[0]?.number ?? 0)];
    if (!command || this.told.has(number)) return;
    this.told.add(number);
    this.onRefused(command.id, "too-old");
  }

  /** Lets go of the commands before `number`. */
  settle(number: number): void {
    while ((this.commands[0]?.number ?? number) < number) {
      const command = this.commands.shift()!;
      this.commandBytes -= command.bytes.length;
      this.told.delete(command.number);
    }
  }

  /**
   * Adds what is new to the connection's stream. In strict mode, `strictStamp` is the frame that inputs are for from
   * now on, and it tells the room that the seat's input for the frames before is whole.
   */
  write(out: Writer, strictStamp: number | undefined): void {
    if (this.heldChanged) writeMessage(out, { type: "held", bytes: this.held });
    this.heldChanged = false;
    const firstNumber = this.commands[0]?.number ?? this.writtenBefore;
    for (let i = Math.max(0, this.writtenBefore - firstNumber); i < this.commands.length; i++) {
      const { number, stamp, bytes } = this.commands[i]!;
      this.writeStamp(out, stamp);
      writeMessage(out, { type: "command", bytes });
      this.writtenBefore = number + 1;
    }
    if (strictStamp !== undefined) this.writeStamp(out, strictStamp);
    if (this.unwrittenReports.length > 0)
      for (const report of this.unwrittenReports.splice(0)) writeMessage(out, report);
  }

  private writeStamp(out: Writer, frame: number): void {
    if (frame !== this.writtenStamp) writeMessage(out, { type: "stamp", frame });
    this.writtenStamp = frame;
  }
}
