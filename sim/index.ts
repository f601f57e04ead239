export { checksum } from "./checksum.ts";
export type { Frame, FrameInputs, Game, Header, Json, Presence, SeatHeader, SeatInput, ServerEvent } from "./game.ts";
export { defineGame } from "./game.ts";
export { type SavedState, Simulation } from "./simulation.ts";
export { loadState, saveState } from "./state-codec.ts";
