// The default `save` and `load`. A loaded state must behave, and save, exactly like the one it came from, so this keeps
// all that `step` can observe (key order, -0, undefined, which references point to one object) or refuses the state.
import { flatten } from "./state-flatten.ts";
import { revive } from "./state-revive.ts";
import { readScalars, ScalarWriter } from "./state-scalars.ts";

const shared = /* @__PURE__ */ new ScalarWriter();

export function saveState(state: unknown): Uint8Array {
  return saveStateInPlace(state).slice();
}

/** The bytes are valid until the next save of any state. */
export function saveStateInPlace(state: unknown): Uint8Array {
  return shared.write(flatten(state));
}

/** Takes only bytes that `saveState` could have made, and throws a TypeError for any others. */
export function loadState(bytes: Uint8Array): unknown {
  try {
    const state = revive(readScalars(bytes));
    // One comparison finds repeated keys, bytes after the end, and every second spelling of a value.
    const again = new ScalarWriter(bytes.length + 32).write(flatten(state));
    let same = again.length === bytes.length;
    for (let i = 0; same && i < again.length; i++) same = again[i] === bytes[i];
    if (!same) throw new Error("these are not the bytes that it saves to");
    return state;
  } catch (cause) {
    throw new TypeError(`Cannot load state: ${(cause as Error).message}`, { cause });
  }
}
