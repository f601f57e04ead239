import { createHash } from "node:crypto";
import type { Gzip } from "../../platform/gzip.ts";
import { readSetup } from "../../platform/records.ts";
import { readText, type Store } from "../../platform/store/store.ts";
import { TickmeshError } from "../../proto/errors.ts";
import type { RejoinState, StoreKeyframeRequest } from "../../proto/gen/services.ts";
import { matchKey, readKeyframes, stateField, unknownMatch } from "./match-key.ts";

/** A reader learns the newest keyframe's frame, then asks for its state: the one before must still be there. */
const KEYFRAMES_KEPT = 2;

/** Stores an upload if it is the state that the seats agreed on. Returns whether it is the newest so far. */
export async function storeKeyframe(
  store: Store,
  gzip: Gzip,
  { matchId, frame, gzipped }: StoreKeyframeRequest,
): Promise<boolean> {
  const key = matchKey(matchId);
  const [setup, agreedField] = await readText(store, key, ["setup", "agreed"]);
  if (!setup) throw unknownMatch();
  const agreed = readKeyframes(agreedField).find((keyframe) => keyframe.frame === frame);
  if (!agreed)
    throw new TickmeshError("keyframe-not-agreed", `The seats have not agreed on a keyframe at frame ${frame}`);
  const { maxStateBytes } = readSetup(setup).rules;
  const state = await gzip.unpack(gzipped, maxStateBytes).catch((error: NodeJS.ErrnoException) => {
    throw error.code === "ERR_BUFFER_TOO_LARGE"
      ? new TickmeshError("too-large", `The keyframe unpacks to more than the queue's ${maxStateBytes} bytes`)
      : new TickmeshError("keyframe-corrupt", "The keyframe is not valid gzip");
  });
  if (createHash("sha256").update(state).digest("hex") !== agreed.hash)
    throw new TickmeshError("keyframe-not-agreed", `That is not the state that the seats agreed on at frame ${frame}`);
  // The upload's own bytes could be padded, or end in junk that another client's decoder refuses.
  const packed = await gzip.pack(state);
  for (;;) {
    const [field] = await readText(store, key, ["keyframes"]);
    const stored = readKeyframes(field);
    if ((stored[0]?.frame ?? 0) >= frame) return false;
    const dropped = stored.splice(KEYFRAMES_KEPT - 1).map((old) => [stateField(old.frame), null]);
    const set = {
      keyframes: JSON.stringify([agreed, ...stored]),
      [stateField(frame)]: packed,
      ...Object.fromEntries(dropped),
    };
    if (await store.update(key, { expect: { setup, keyframes: field ?? null }, set })) return true;
    if (!(await readText(store, key, ["setup"]))[0]) throw unknownMatch();
  }
}

export async function readRejoin(store: Store, matchId: string): Promise<RejoinState> {
  const key = matchKey(matchId);
  const [setup, placement, outcome, keyframes] = await readText(store, key, [
    "setup",
    "placement",
    "outcome",
    "keyframes",
  ]);
  if (!setup || !placement) throw unknownMatch();
  const [newest] = readKeyframes(keyframes);
  const [tail, [keyframe]] = await Promise.all([
    store.readLog(key, newest?.offset ?? 0),
    newest ? store.read(key, [stateField(newest.frame)]) : [],
  ]);
  if (newest && !keyframe) throw new TickmeshError("unavailable", "The keyframe changed while it was read; try again");
  return { match: { setup, placement, outcome }, frame: newest?.frame ?? 0, keyframe, tail };
}
