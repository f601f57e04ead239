import fc from "fast-check";
import { expect, test } from "vitest";
import { seededRandom } from "../../testing/random.ts";
import { ConnectionTable } from "./connection-table.ts";

test("it holds what a Map would as it grows, and an id that only shares an entry's low bits finds nothing", () => {
  fc.assert(
    fc.property(fc.nat(), fc.integer({ min: 1, max: 2000 }), (seed, count) => {
      const random = seededRandom(seed);
      const runtime = { randomBytes: (length) => Uint8Array.from({ length }, () => random() * 256) };
      const [table, live, gone] = [new ConnectionTable(), [], []];
      for (let i = 0; i < count; i++) {
        live.push({ id: table.drawId(runtime) });
        table.add(live.at(-1));
        if (random() < 0.3) gone.push(...live.splice(random() * live.length, 1));
        // Removing one again must not take out another that has its place by now.
        for (const entry of gone.slice(-20)) table.remove(entry);
      }
      expect(table.size).toBe(live.length);
      expect(live.filter((entry) => table.get(entry.id) !== entry)).toEqual([]);
      const strangers = [...gone.map(({ id }) => id), ...live.map(({ id }) => id + 2 ** 31)];
      expect(strangers.filter((id) => table.get(id))).toEqual([]);
    }),
    { seed: 1, numRuns: 30 },
  );
});
