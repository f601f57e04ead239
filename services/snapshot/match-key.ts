// A match is one record, with its frames as the record's log:
//
//   setup, placement, outcome   JSON; see platform/records.ts
//   owner                       the fence: `epoch:worker`, after `ended:` once there is an outcome
//   start                       JSON: the mark at which the log begins, where the store lost what came before
//   resume                      JSON: the mark from which a new owner reads
//   agreed                      JSON: the last few keyframes that the seats agreed on
//   keyframes                   JSON: the two newest of those that were uploaded
//   state:<frame>               the gzipped state of each
//   left:<seat>                 the seat has asked to leave, which a new owner may not find in the frames
import { TickmeshError } from "../../proto/errors.ts";
import type { AgreedKeyframe, Mark } from "../../proto/gen/services.ts";

export const matchKey = (matchId: string): string => `tickmesh:match:{${matchId}}`;
export const stateField = (frame: number): string => `state:${frame}`;
export const leftField = (seat: number): string => `left:${seat}`;
export const endedFence = (fence: string): string => `ended:${fence}`;

export interface Keyframe extends AgreedKeyframe {
  mark: Mark;
}

/** Newest first. */
export const readKeyframes = (field: string | undefined): Keyframe[] => JSON.parse(field ?? "[]");

export const readMark = (field: string | undefined): Mark =>
  field ? JSON.parse(field) : { frame: 0, offset: 0, hash: 0 };

export const unknownMatch = (): TickmeshError =>
  new TickmeshError("unknown-match", "There is no such match, or it ended long ago");
