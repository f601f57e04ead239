// A match is one record, with its frames as the record's log:
//
//   setup, placement, outcome   JSON; see platform/records.ts
//   owner                       the fence: `epoch:worker`, after `ended:` once there is an outcome
//   agreed                      JSON: the last few keyframes that the seats agreed on
//   keyframes                   JSON: the two newest of those that were uploaded
//   state:<frame>               the gzipped state of each
import { TickmeshError } from "../../proto/errors.ts";
import type { AgreedKeyframe } from "../../proto/gen/services.ts";

export const matchKey = (matchId: string): string => `tickmesh:match:{${matchId}}`;
export const stateField = (frame: number): string => `state:${frame}`;
export const endedFence = (fence: string): string => `ended:${fence}`;

/** How long a match can be read after its end, for seats that missed it. */
export const ENDED_TTL_MS = 15 * 60_000;

/** Newest first. */
export const readKeyframes = (field: string | undefined): AgreedKeyframe[] => JSON.parse(field ?? "[]");

export const unknownMatch = (): TickmeshError =>
  new TickmeshError("unknown-match", "There is no such match, or it ended long ago");
