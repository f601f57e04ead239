import type { CommandList, SeatDraft } from "../../proto/frame-codec.ts";

/** A seat's part of a frame, as a test writes it. A command that is refused is `undefined`. */
export interface PlainDraft extends Pick<SeatDraft, "held" | "predicted" | "presence"> {
  readonly settling: readonly (Uint8Array | undefined)[];
}

export function draftOf({ settling, ...rest }: PlainDraft): SeatDraft {
  const link = (next: CommandList | undefined, bytes: Uint8Array | undefined): CommandList => ({
    bytes,
    length: bytes?.length ?? 0,
    next,
  });
  return { ...rest, heldAt: 0, heldTouched: true, settling: settling.reduceRight(link, undefined) };
}
