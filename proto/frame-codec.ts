// A frame says what changed since the one before. A mask has a bit per seat, seat 0 in the low bit of its first byte.
//
//   flags u8
//   BASE       settled commands varint, per seat
//   HELD       mask of seats whose held bytes changed | those bytes, per seat in the mask
//   PREDICTED  mask
//   PRESENCE   mask of seats that are away | mask of seats that have left
//   COMMANDS   mask | per seat in the mask, entries: varint (size * 2 + 1 if another follows) | bytes
//              where size is the command's length plus one, or 0 for a command that was refused
//   EVENTS     count varint | per event: type u8 | length varint | bytes
//              a command's bytes are its data, and any other's are its fields as JSON
//   NOTE       length varint | bytes: what the room's next owner must know, and nobody else reads
//
// A base frame is coded against all zeros, so reading can begin there. Each keyframe is followed by one.
import type { FrameInputs, Presence, SeatInput, ServerEvent } from "../sim/game.ts";
import { copy, copyOf, Malformed, type Reader, type Writer } from "./bytes.ts";

const Flag = { base: 1, held: 2, predicted: 4, presence: 8, commands: 16, events: 32, note: 64 } as const;
const EVENT_TYPES = ["command", "fill", "kick", "pause", "resume"] as const;

/** A list of commands. One that is refused has no bytes. */
export interface CommandList {
  readonly bytes: Uint8Array | undefined;
  /** How many of them are the command's. */
  readonly length: number;
  readonly next: CommandList | undefined;
}

/** One seat's part of a frame, as the room knows it. */
export interface SeatDraft {
  /** Its held bytes begin at `heldAt`. */
  readonly held: Uint8Array;
  readonly heldAt: number;
  /** False promises that they are as in the frame before, which saves reading them. */
  readonly heldTouched: boolean;
  readonly predicted: boolean;
  readonly presence: Presence;
  /** The commands that this frame settles, in order. */
  readonly settling: CommandList | undefined;
}

/** What a coder remembers of one seat from frame to frame. */
class SeatMemory {
  predicted = false;
  presence: Presence = "present";
  /** How many of the seat's commands have been applied or refused, which is the number of the next. */
  settled = 0;
}

class Coder {
  readonly seats: readonly SeatMemory[];
  /** All seats' held bytes, one after another. */
  readonly held: Uint8Array;
  protected readonly heldBytes: number;
  protected readonly maskBytes: number;

  constructor(seats: number, heldBytes: number) {
    this.seats = Array.from({ length: seats }, () => new SeatMemory());
    this.held = new Uint8Array(seats * heldBytes);
    this.heldBytes = heldBytes;
    this.maskBytes = Math.ceil(seats / 8);
  }

  protected forget(): void {
    this.held.fill(0);
    for (const seat of this.seats) {
      seat.predicted = false;
      seat.presence = "present";
    }
  }
}

export class FrameEncoder extends Coder {
  /** Goes on from where a decoder of the same log stands. */
  follow(decoder: Coder): void {
    this.held.set(decoder.held);
    for (const [i, seat] of this.seats.entries()) Object.assign(seat, decoder.seats[i]);
  }

  write(
    out: Writer,
    drafts: readonly SeatDraft[],
    events: readonly ServerEvent[],
    base: boolean,
    note?: Uint8Array,
  ): void {
    const flagsAt = out.reserve(1);
    let flags = 0;
    if (base) {
      flags = Flag.base;
      this.forget();
      for (const seat of this.seats) out.varint(seat.settled);
    }
    flags |= this.writeHeld(out, drafts, base);
    for (let i = 0; i < drafts.length; i++) {
      const draft = drafts[i]!;
      const seat = this.seats[i]!;
      if (draft.predicted !== seat.predicted) flags |= Flag.predicted;
      if (draft.presence !== seat.presence) flags |= Flag.presence;
      if (draft.settling) flags |= Flag.commands;
      seat.predicted = draft.predicted;
      seat.presence = draft.presence;
    }
    if (flags & Flag.predicted) this.writeMask(out, drafts, isPredicted);
    if (flags & Flag.presence) {
      this.writeMask(out, drafts, isAway);
      this.writeMask(out, drafts, hasLeft);
    }
    if (flags & Flag.commands) this.writeCommands(out, drafts);
    if (events.length > 0) {
      flags |= Flag.events;
      out.varint(events.length);
      for (const event of events) {
        const bytes =
          event.type === "command"
            ? event.data
            : new TextEncoder().encode(JSON.stringify({ ...event, type: undefined }));
        out.u8(EVENT_TYPES.indexOf(event.type)).varint(bytes.length).put(bytes);
      }
    }
    if (note) {
      flags |= Flag.note;
      out.varint(note.length).put(note);
    }
    out.bytes[flagsAt] = flags;
  }

  private writeHeld(out: Writer, drafts: readonly SeatDraft[], base: boolean): number {
    const { heldBytes } = this;
    let maskAt = -1;
    for (let i = 0; i < drafts.length; i++) {
      const { held, heldAt, heldTouched } = drafts[i]!;
      if (!heldTouched && !base) continue;
      let same = 0;
      while (same < heldBytes && held[heldAt + same] === this.held[i * heldBytes + same]) same++;
      if (same === heldBytes) continue;
      if (maskAt < 0) maskAt = this.beginMask(out);
      setBit(out.bytes, maskAt, i);
      out.put(held, heldAt, heldAt + heldBytes);
      copy(held, heldAt, heldAt + heldBytes, this.held, i * heldBytes);
    }
    return maskAt < 0 ? 0 : Flag.held;
  }

  private writeCommands(out: Writer, drafts: readonly SeatDraft[]): void {
    this.writeMask(out, drafts, isSettling);
    for (let i = 0; i < drafts.length; i++) {
      for (let command = drafts[i]!.settling; command; command = command.next) {
        const { bytes, length, next } = command;
        out.varint((bytes ? length + 1 : 0) * 2 + (next ? 1 : 0));
        if (bytes) out.put(bytes, 0, length);
        this.seats[i]!.settled++;
      }
    }
  }

  private writeMask(out: Writer, drafts: readonly SeatDraft[], test: (draft: SeatDraft) => boolean): void {
    const maskAt = this.beginMask(out);
    for (let i = 0; i < drafts.length; i++) if (test(drafts[i]!)) setBit(out.bytes, maskAt, i);
  }

  private beginMask(out: Writer): number {
    const maskAt = out.at;
    for (let i = 0; i < this.maskBytes; i++) out.u8(0);
    return maskAt;
  }
}

const isPredicted = (draft: SeatDraft): boolean => draft.predicted;
const isAway = (draft: SeatDraft): boolean => draft.presence === "away";
const hasLeft = (draft: SeatDraft): boolean => draft.presence === "left";
const isSettling = (draft: SeatDraft): boolean => draft.settling !== undefined;

function setBit(bytes: Uint8Array, maskAt: number, seat: number): void {
  bytes[maskAt + (seat >> 3)]! |= 1 << (seat & 7);
}

function hasBit(bytes: Uint8Array, maskAt: number, seat: number): boolean {
  return maskAt >= 0 && (bytes[maskAt + (seat >> 3)]! & (1 << (seat & 7))) !== 0;
}

export type OnRefused = (seat: number, command: number) => void;

export class FrameDecoder extends Coder {
  /** The latest that it has read. */
  note: Uint8Array | undefined;

  /** Everything in the result is new, so a game may keep or change it. In `passing` it has no seats, which is far quicker. */
  read(frame: Reader, number: number, onRefused?: OnRefused, passing = false): FrameInputs {
    const { heldBytes } = this;
    const { bytes } = frame;
    const flags = frame.u8();
    if (flags >= 2 * Flag.note) throw new Malformed("a frame has unknown flags");
    const mask = (flag: number): number => (flags & flag ? frame.skip(this.maskBytes) : -1);
    if (flags & Flag.base) {
      this.forget();
      for (const seat of this.seats) seat.settled = frame.varint();
    }
    const changed = mask(Flag.held);
    for (let i = 0; changed >= 0 && i < this.seats.length; i++)
      if (hasBit(bytes, changed, i)) copy(bytes, frame.skip(heldBytes), frame.at, this.held, i * heldBytes);
    const predicted = mask(Flag.predicted);
    const away = mask(Flag.presence);
    const left = mask(Flag.presence);
    const commanding = mask(Flag.commands);
    const seats: SeatInput[] = [];
    for (let i = 0; i < this.seats.length; i++) {
      const seat = this.seats[i]!;
      if (predicted >= 0) seat.predicted = hasBit(bytes, predicted, i);
      if (away >= 0) seat.presence = hasBit(bytes, left, i) ? "left" : hasBit(bytes, away, i) ? "away" : "present";
      const commands: Uint8Array[] | undefined = passing ? undefined : [];
      for (let more = hasBit(bytes, commanding, i); more; seat.settled++) {
        const entry = frame.varint();
        more = entry % 2 === 1;
        if (entry < 2) onRefused?.(i, seat.settled);
        else {
          const start = frame.skip(Math.floor(entry / 2) - 1);
          commands?.push(copyOf(bytes, start, frame.at));
        }
      }
      if (!commands) continue;
      const held = copyOf(this.held, i * heldBytes, (i + 1) * heldBytes);
      seats.push({ held, commands, predicted: seat.predicted, presence: seat.presence });
    }
    const events = flags & Flag.events ? readEvents(frame, this.seats.length) : [];
    if (flags & Flag.note) this.note = frame.take(frame.varint());
    frame.finish();
    return { number, seats, events };
  }
}

function readEvents(frame: Reader, seats: number): ServerEvent[] {
  const events: ServerEvent[] = [];
  for (let count = frame.varint(); count > 0; count--) {
    const type = EVENT_TYPES[frame.u8()];
    if (!type) throw new Malformed("an unknown event type");
    const data = frame.take(frame.varint());
    events.push(type === "command" ? { type, data } : readSeatEvent(type, data, seats));
  }
  return events;
}

function readSeatEvent(type: ServerEvent["type"], bytes: Uint8Array, seats: number): ServerEvent {
  try {
    const fields = JSON.parse(new TextDecoder().decode(bytes));
    if (Number.isInteger(fields.seat) && fields.seat >= 0 && fields.seat < seats) return { ...fields, type };
  } catch {
    // It is refused below.
  }
  throw new Malformed("an event that names no seat");
}
