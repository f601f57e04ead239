import { expect, test } from "vitest";
import { Admission } from "./admission.ts";

function start(limits = {}) {
  const admission = new Admission({ slots: 2, queue: 2, slotMs: 500, slowBytes: 1_000_000, ...limits });
  const ask = (key, nowMs = 0, transferBytes = undefined) => {
    const entrant = { key, transferBytes: transferBytes && (() => transferBytes), state: "waiting" };
    entrant.admit = () => (entrant.state = "admitted");
    entrant.cut = () => (entrant.state = "cut");
    entrant.shed = (retryAfterMs) => Object.assign(entrant, { state: "shed", retryAfterMs });
    admission.enter(entrant, nowMs);
    return entrant;
  };
  return { admission, ask };
}

const states = (entrants) => entrants.map(({ state }) => state).join(" ");

test("past the slots requests wait, and past the queue they are shed, each with a time of its own", () => {
  const { admission, ask } = start();
  const entrants = [..."abcdefg"].map((key) => ask(key));
  expect(states(entrants)).toBe("admitted admitted waiting waiting shed shed shed");
  expect(entrants.slice(4).map(({ retryAfterMs }) => retryAfterMs)).toEqual([255, 260, 265]);
  admission.leave(entrants[0], 1);
  expect(states(entrants.slice(2, 4))).toBe("admitted waiting");
});

test("one who was shed comes back ahead of all who first asked later", () => {
  const { admission, ask } = start({ slots: 1, queue: 1 });
  const [a, b] = [ask("a"), ask("b"), ask("old")];
  admission.leave(a, 1);
  const young = ask("young", 100);
  const old = ask("old", 300);
  admission.leave(b, 301);
  expect(states([young, old])).toBe("shed admitted");
});

test("one asker holds one place, however often it asks", () => {
  const { ask } = start();
  expect(states([ask("a"), ask("a"), ask("a"), ask("b")])).toBe("cut cut admitted admitted");
});

test("slow transfers give up their slots, and the largest is cut when they hold too much; slow work keeps its slot", () => {
  const { admission, ask } = start();
  const entrants = [ask("working"), ask("a", 0, 500_000), ask("b", 0, 600_000), ask("c")];
  admission.tick(500);
  expect(states(entrants)).toBe("admitted admitted admitted waiting");
  admission.tick(1000);
  expect(states(entrants)).toBe("admitted admitted cut admitted");
  for (const entrant of entrants) admission.leave(entrant, 1001);
  expect(admission.load).toEqual({ running: 0, waiting: 0, slowBytes: 0 });
});
