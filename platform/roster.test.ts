import { expect, test } from "vitest";
import { Roster } from "./roster.ts";

function placed(capacities) {
  const roster = new Roster();
  for (const [id, capacity] of capacities.entries()) roster.hear({ id, capacity, seats: 0 }, 0);
  while (roster.reserveNew(10, 0));
  return { roster, seats: roster.live(0).map(({ seats }) => seats) };
}

test("new matches leave space for the loss of one worker, which only moving rooms may use", () => {
  expect([[100], [100, 100], [100, 100, 100], [100, 0]].map((capacities) => placed(capacities).seats)).toEqual([
    [100],
    [50, 50],
    [70, 70, 60],
    [100, 0],
  ]);
  expect(placed([100, 100]).roster.reserve(50, 0, 0)).toMatchObject({ id: 1, seats: 100 });
});

test("a worker that falls silent is forgotten", () => {
  expect(placed([100]).roster.live(1300)).toEqual([]);
});
