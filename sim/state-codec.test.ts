import fc from "fast-check";
import { expect, test } from "vitest";
import { checksum, defineGame, loadState, saveState } from "./index.ts";

const again = (state) => loadState(saveState(state));

test("any plain data loads as it was, and saves to the same bytes again", () => {
  const options = {
    withBigInt: true,
    withMap: true,
    withSet: true,
    withTypedArray: true,
    key: fc.stringMatching(/^[a-z0-9]{0,3}$/),
  };
  fc.assert(
    fc.property(fc.anything(options), (state) => {
      expect(again(state)).toEqual(state);
      expect(saveState(again(state))).toEqual(saveState(state));
    }),
    { seed: 1, numRuns: 1000 },
  );
});

test("all that step can observe survives", () => {
  const unit = { health: 5 };
  const state = {
    z: -0,
    a: undefined,
    units: [unit],
    target: unit,
    text: "\ud800",
    ids: new Map([
      [2, [1]],
      [1, unit],
    ]),
    list: [undefined, 2],
  };
  state.self = state;
  const loaded = again(state);
  expect(loaded).toEqual(state);
  expect(Object.keys(loaded)).toEqual(Object.keys(state));
  expect([...loaded.ids.keys()]).toEqual([2, 1]);
  expect(loaded.target).toBe(loaded.units[0]);
  expect(loaded.self).toBe(loaded);
});

test("a frozen constant saves the same whether it is shared or was loaded", () => {
  const ARCHER = Object.freeze({ range: 5 });
  const [played, rejoined] = [{ kinds: [ARCHER] }, again({ kinds: [ARCHER] })];
  for (const { kinds } of [played, rejoined]) kinds.push(ARCHER, kinds[0]);
  expect(saveState(rejoined)).toEqual(saveState(played));
});

test("any text that a player supplies survives, as a value and as a key", () => {
  const data = JSON.parse(`{"__proto__":{"a":1},"\\ud800":2,"\ufeff${"k".repeat(300)}":"\ufeff${"v".repeat(300)}"}`);
  expect(JSON.stringify(again({ data }))).toBe(JSON.stringify({ data }));
});

test("a loaded state shares no memory with the bytes", () => {
  const bytes = Buffer.from(saveState({ cells: Uint8Array.of(1, 2) }));
  loadState(bytes).cells.fill(9);
  expect(loadState(bytes).cells).toEqual(Uint8Array.of(1, 2));
});

test("what cannot be saved is named by its path", () => {
  class Unit {}
  expect(() => saveState({ units: [1, { brain: new Unit() }] })).toThrow(
    "Cannot save state.units[1].brain: Unit is not plain data",
  );
  const cells = new Int32Array(4);
  expect(again([cells.subarray(2), cells.subarray(0, 2)])).toHaveLength(2);
  expect(() => saveState({ cells, row: cells.subarray(2) })).toThrow("state.row: it shares memory");
  expect(() => saveState({ kind: Object.freeze({ damage: [1] }) })).toThrow("state.kind.damage: it is inside a frozen");
  expect(() => saveState({ onHit() {} })).toThrow("state.onHit: it is a function");
  expect(() => saveState({ grid: new Array(3) })).toThrow("state.grid[0]: the array has a hole");
  expect(() => saveState(Array.from({ length: 600 }).reduce((next) => ({ next }), {}))).toThrow(
    "nested more than 500 deep",
  );
});

test("the checksum is CRC-32, and can be continued", () => {
  expect(checksum(Buffer.from("123456789"))).toBe(0xcbf43926);
  expect(checksum(Buffer.from("6789"), checksum(Buffer.from("12345")))).toBe(0xcbf43926);
});

test("a wrong definition of a game is named", () => {
  const game = { build: "a", heldBytes: 1, init: () => 0, step() {} };
  expect(() => defineGame({ ...game, heldBytes: 65 })).toThrow("heldBytes must be");
  expect(() => defineGame({ ...game, build: "" })).toThrow("build must be");
  expect(() => defineGame({ ...game, save: () => new Uint8Array() })).toThrow("save and load go together");
});
