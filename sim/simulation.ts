import type { FrameInputs, Game, Header } from "./game.ts";
import { loadState, saveStateInPlace } from "./state-codec.ts";

/** A state after `frame` steps, as the game saved it. */
export interface SavedState {
  readonly frame: number;
  readonly bytes: Uint8Array;
}

/** One copy of a match's world, stepped from its header or from a saved state. */
export class Simulation<State, View = State, Effect = unknown> {
  readonly state: State;
  /** How many frames have been stepped, which is the number of the next. */
  frame: number;
  /** The game's result, once it has one. No frame is stepped after that. */
  result: unknown;
  private readonly game: Game<State, View, Effect>;

  constructor(game: Game<State, View, Effect>, header: Header, from?: SavedState) {
    this.game = game;
    this.frame = from?.frame ?? 0;
    // The game gets copies: it may keep and change what it is given.
    if (!from) this.state = game.init(JSON.parse(JSON.stringify(header)));
    else this.state = game.load ? game.load(new Uint8Array(from.bytes)) : (loadState(from.bytes) as State);
    if (from) this.result = game.result?.(this.state);
  }

  step({ number, seats, events }: FrameInputs, emit: (effect: Effect) => void = () => {}): void {
    if (this.result !== undefined) throw new RangeError(`The match ended after ${this.frame} frames`);
    if (number !== this.frame) throw new RangeError(`Expected frame ${this.frame}, not ${number}`);
    this.game.step(this.state, { number, seats, events, emit });
    this.frame++;
    this.result = this.game.result?.(this.state);
  }

  /** The bytes are valid only until the next step or save. */
  save(): Uint8Array {
    return this.game.save ? this.game.save(this.state) : saveStateInPlace(this.state);
  }

  view(): View {
    return this.game.view ? this.game.view(this.state) : (this.state as unknown as View);
  }
}
