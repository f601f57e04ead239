import { expect, test } from "vitest";
import { runBot } from "../../client/node.ts";
import { arena, arenaBot } from "../../examples/arena/index.ts";
import { defineGame } from "../../sim/index.ts";
import { VirtualCluster } from "../../testing/virtual/cluster.ts";
import { startMatch } from "../support/story.ts";

test("arena bots fight to a winner, in at most 40 bytes up and 100 down a packet", async () => {
  const cluster = new VirtualCluster();
  const effects = new Set();
  const play = async (_, i) => {
    const device = cluster.device({ delayMs: 10 + 5 * i, jitterMs: 3 });
    const match = await (await cluster.connect({ game: arena, player: `p${i}`, device })).findMatch({ queue: "5v5" });
    match.on("effect", ({ type }) => effects.add(type));
    await runBot(match, arenaBot(cluster.random), { runtime: device.runtime });
    return match;
  };
  const matches = await cluster.time.resolve(Promise.all(Array.from({ length: 10 }, play)), 200_000);
  const { verdict, result } = matches[0].ending;
  expect([verdict, result.scores[result.winner]]).toEqual(["agreed", 30]);
  expect(effects).toEqual(new Set(["cast", "hit", "kill"]));
  expect(new Set(matches.map((match) => match.checksum())).size).toBe(1);
  expect(JSON.stringify(matches[0].state)).not.toMatch(/\d\.\d/);
  for (const { stats } of matches) {
    expect(stats.bytesUp / stats.packetsUp).toBeLessThanOrEqual(40);
    expect(stats.bytesDown / stats.packetsDown).toBeLessThanOrEqual(100);
  }
});

test.each([1, 2, 3])(
  "each client times its packet to land just before the tick, so none is predicted (seed %i)",
  async (seed) => {
    const { cluster, time, actor, players } = await startMatch({
      seed,
      drift: 0.0005,
      links: (i) => ({ delayMs: 5 + 17 * i, jitterMs: 3 }),
    });
    await time.run(5000);
    const { seats } = actor().room;
    let predicted = 0;
    const earlyMs = [];
    players[0].onTick = () => (predicted += seats.filter((seat) => seat.predicted).length);
    for (const connection of actor().connections) {
      const receive = connection.receive.bind(connection);
      connection.receive = (...values) => {
        earlyMs.push(actor().dueMs - cluster.pick("worker").machine.now());
        receive(...values);
      };
    }
    await time.run(40_000);
    expect(predicted).toBe(0);
    expect(earlyMs.sort((a, b) => a - b)[earlyMs.length >> 1]).toBeLessThan(10);
  },
);

async function solo(game) {
  const cluster = new VirtualCluster({ config: { queues: { solo: { teams: [1] } } } });
  const device = cluster.device();
  const client = await cluster.time.resolve(cluster.connect({ game, player: "ada", device }));
  return { time: cluster.time, device, client, match: await cluster.time.resolve(client.findMatch({ queue: "solo" })) };
}

const counter = defineGame({
  build: "counter",
  heldBytes: 0,
  init: () => ({ count: 0 }),
  step: (state, frame) => frame.emit(state.count++),
  view: ({ count }) => count,
});

test("update steps 6, 3 or 1 frames by the backlog, and the renderer gets the last two views", async () => {
  const { time, match } = await solo(counter);
  const effects = [];
  match.on("effect", (effect) => effects.push(effect));
  await time.run(5000, () => match.backlog === 27);
  const steps = Array.from({ length: 15 }, () => {
    const before = match.frame;
    match.update();
    return match.frame - before;
  });
  expect(steps).toEqual([6, 6, 3, 3, 3, 1, 1, 1, 1, 1, 0, 0, 0, 0, 0]);
  expect(effects).toEqual([...Array(26).keys()]);
  await time.run(1000 / 30);
  match.update();
  expect([match.previous, match.current]).toEqual([26, 27]);
  expect(match.alpha).toBeCloseTo(0.5);
});

test("update stops after 8 ms, however many frames wait", async () => {
  let spend = () => {};
  const { time, match } = await solo({ ...counter, step: () => spend() });
  await time.run(3000);
  spend = () => (time.nowMs += 5);
  match.update();
  expect(match.frame).toBe(2);
});

test("a step that throws ends the match for this client, which can rejoin", async () => {
  let broken = true;
  const step = () => {
    if (broken) throw new Error("a bug in the game");
  };
  const { time, match, client } = await solo({ ...counter, step });
  await time.run(500);
  expect(() => match.update()).toThrow("a bug in the game");
  expect(match.ending.error.message).toBe("a bug in the game");
  broken = false;
  expect((await time.resolve(client.rejoin())).id).toBe(match.id);
});

test("inputs of the wrong shape are named", async () => {
  const { match } = await solo(counter);
  expect(() => match.hold(Uint8Array.of(1))).toThrow("the game's 0 bytes, not 1");
  expect(() => match.command([1])).toThrow("must be a Uint8Array");
});

test("catching up to the end leaves the last view, and commands that came too late are refused", async () => {
  const { time, match } = await solo({ ...counter, result: ({ count }) => (count === 30 ? "done" : undefined) });
  const refused = [];
  match.on("refused", (...values) => refused.push(values));
  await time.run(4000);
  const late = match.command(Uint8Array.of(1));
  match.catchUp();
  await time.run(1000);
  const after = match.command(Uint8Array.of(2));
  await time.run(1);
  expect([match.current, match.ending.result]).toEqual([30, "done"]);
  expect(refused).toEqual([
    [late, "ended"],
    [after, "ended"],
  ]);
});

test("a bot stops when its match is left", async () => {
  const { time, match, device } = await solo(counter);
  const ending = await time.resolve(
    runBot(match, () => void match.leave(), { runtime: device.runtime }),
    1000,
  );
  expect(ending.error.message).toBe("The match was closed");
});
