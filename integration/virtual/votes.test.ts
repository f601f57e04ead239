import { expect, test } from "vitest";
import { MAX_RELOADS } from "../../services/worker/room.ts";
import { expectOneWorld, startMatch } from "../support/story.ts";

const resyncs = (players) => players.map(({ match }) => match.stats.resyncs);
const duel = { teams: [1, 1] };

test("a flipped bit is caught, and only its owner reloads", async () => {
  const { cluster, players, time, untilFrame, untilEnded } = await startMatch();
  await untilFrame(400);
  players[3].match.state.mix ^= 1;
  await time.run(4000);
  expect(resyncs(players)).toEqual([0, 0, 0, 1, 0, 0, 0, 0, 0, 0]);
  expect(cluster.logs).toMatchObject([{ msg: "Desync", frame: 420, outvoted: [players[3].match.seat] }]);
  await untilEnded();
  expectOneWorld(players);
});

test("in a tie everyone reloads", async () => {
  const { players, untilFrame, untilEnded } = await startMatch({ rules: duel });
  await untilFrame(400);
  players[0].match.state.mix ^= 1;
  await untilEnded();
  expect(resyncs(players)).toEqual([1, 1]);
  expectOneWorld(players);
});

test("a client that desyncs for ever does not reload for ever", async () => {
  const { players, untilEnded } = await startMatch();
  players[0].onTick = ({ state }) => state.mix++;
  await untilEnded();
  expect(resyncs(players)[0]).toBe(MAX_RELOADS);
  expectOneWorld(players.slice(1));
});

test("nothing is voted on while the store is down, and the ticks go on", async () => {
  const { cluster, players, time, actor, untilFrame, untilEnded } = await startMatch();
  await untilFrame(250);
  const heal = cluster.fabric.cut("redis");
  await time.run(1000);
  players[0].match.state.mix ^= 1;
  await time.run(9000);
  expect(players[1].match.frame).toBeGreaterThanOrEqual(398);
  expect(actor().room).toMatchObject({ upload: undefined, reloading: new Set() });
  heal();
  await untilEnded();
  expect(resyncs(players)[0]).toBe(1);
  expectOneWorld(players);
});

test("when the seat that is asked for a keyframe does not deliver, the next one is asked", async () => {
  const { cluster, players, time, actor, until, matchId } = await startMatch();
  const stored = async () =>
    (await cluster.redis.api.read(`tickmesh:match:{${matchId}}`, ["state:300"]))[0] !== undefined;
  await until(() => actor().room.upload?.asked >= 0);
  const asked = players.find(({ match }) => match.seat === actor().room.upload.asked);
  asked.device.gzip = () => new Promise(() => {});
  await time.run(4500);
  expect(await stored()).toBe(false);
  await time.run(1000);
  expect(await stored()).toBe(true);
});

test("a lone early claim does not end a match, and its maker is repaired", async () => {
  const { players, untilFrame, untilEnded } = await startMatch();
  await untilFrame(100);
  players[0].match.state.endFrame = 0;
  await untilEnded();
  expectOneWorld(players);
});

test("a lone early claim does not end a duel while the other seat plays on", async () => {
  const { players, time, untilFrame, untilEnded } = await startMatch({ rules: duel });
  await untilFrame(100);
  players[0].match.state.endFrame = 0;
  await time.run(30_000);
  expect(players.map(({ ending }) => ending)).toEqual([undefined, undefined]);
  await untilEnded();
  expect(players[1].ending).toEqual({ verdict: "disputed", frame: 900, left: [] });
});

test.each(["quit", "leave"])("a loser who does %s before the last frame cannot erase the result", async (how) => {
  const { players, untilFrame, untilEnded } = await startMatch({ frames: 300, rules: duel });
  await untilFrame(290);
  if (how === "quit") players[1].quit();
  else void players[1].match.leave();
  await untilEnded([players[0]]);
  expectOneWorld([players[0]], "unconfirmed");
  expect(players[0].ending.left).toEqual(how === "quit" ? [] : [players[1].match.seat]);
});
