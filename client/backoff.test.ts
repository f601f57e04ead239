import { expect, test } from "vitest";
import { TickmeshError } from "../proto/errors.ts";
import { seededRandom } from "../testing/random.ts";
import { Machine } from "../testing/virtual/machine.ts";
import { VirtualTime } from "../testing/virtual/time.ts";
import { backoffMs, retry } from "./backoff.ts";

const time = new VirtualTime();
const runtime = new Machine("device", time, seededRandom(1));

test.each([
  [0, 300],
  [1, 600],
  [5, 9600],
  [2000, 10_000],
])("after %i failures the wait is spread from %i ms to twice that", (failures, baseMs) => {
  const shares = Array.from({ length: 500 }, () => backoffMs(runtime, failures) / baseMs);
  expect(Math.min(...shares)).toBeCloseTo(1, 1);
  expect(Math.max(...shares)).toBeCloseTo(2, 1);
});

test("a retry waits as long as the server asks, and a final error is not retried", async () => {
  const errors = [new TickmeshError("busy", "", 5000), new TickmeshError("no-seat", "")];
  const times = [];
  const failing = retry(runtime, { patienceMs: 60_000 }, () => Promise.reject(errors[times.push(time.nowMs) - 1]));
  await expect(time.resolve(failing)).rejects.toBe(errors[1]);
  expect(times[1] - times[0]).toBe(5000);
});
