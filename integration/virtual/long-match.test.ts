import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { expect, test } from "vitest";
import { BAD_LINK } from "../../testing/link-model.ts";
import { expectOneWorld, startMatch } from "../support/story.ts";

setFlagsFromString("--expose-gc");
const collect = runInNewContext("gc");

function liveBytes() {
  collect();
  collect();
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  return heapUsed + arrayBuffers;
}

test("a 30-minute match on bad links ends on frame 27,000, in one world, with level memory", async () => {
  const links = (i) => (i < 3 ? BAD_LINK : { delayMs: 60, jitterMs: 50, loss: 0.05, duplication: 0.02 });
  const { cluster, players, time, actor, untilFrame, untilEnded, matchId } = await startMatch({
    frames: 27_000,
    stateBytes: 1024,
    links,
  });
  // The store is meant to grow: it holds the match's frames.
  const outsideStore = () =>
    liveBytes() - cluster.redis.api.entries.get(`tickmesh:match:{${matchId}}`).log.bytes.length;
  await untilFrame(9000);
  const startMs = time.nowMs;
  const early = { bytes: outsideStore(), log: actor().room.log.queue.bytes.length };
  await untilFrame(26_900);
  expect(actor().room.log.queue.bytes.length).toBeLessThanOrEqual(early.log * 1.5);
  expect(outsideStore() - early.bytes).toBeLessThan(600_000);
  await untilFrame(27_000);
  expect(time.nowMs - startMs).toBeCloseTo(20 * 60_000, -1);
  await untilEnded();
  expectOneWorld(players);
  expect(players.map(({ match, refused }) => [match.frame, refused, match.stats.resyncs])).toEqual(
    Array(10).fill([27_000, 0, 0]),
  );
}, 170_000);

test("a connection's counters pass their width on the wire", async () => {
  // 70,000 packets each way, and 17 MB in each stream.
  const rules = { teams: [1], hz: 60, seatBudgetBytes: 4096, checksumInterval: 600 };
  const { players, actor, untilFrame, untilEnded } = await startMatch({
    frames: 70_000,
    rules,
    links: () => ({ loss: 0.05, jitterMs: 10 }),
  });
  const [player] = players;
  player.onTick = ({ frame }) => frame < 69_500 && frame % 4 === 0 && player.press(1100);
  await untilFrame(69_900);
  const [connection] = actor().connections;
  expect(Math.min(connection.nextSequence, connection.newestSequence)).toBeGreaterThan(2 ** 16);
  expect(Math.min(connection.receiver.received, connection.sender.confirmed)).toBeGreaterThan(2 ** 24);
  // Before the end, since the room's last packet may be among those lost.
  expect(player.match.stats.reconnects).toBe(0);
  await untilEnded();
  expectOneWorld(players, "unconfirmed");
});
