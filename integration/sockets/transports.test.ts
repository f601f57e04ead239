import { setTimeout as sleep } from "node:timers/promises";
import { test } from "vitest";
import WebSocket from "ws";
import { defaultPlatform as browserPlatform } from "../../client/browser.ts";
import { defaultPlatform } from "../../client/node.ts";
import { FrameRate } from "../../testing/frame-rate.ts";
import { BAD_LINK } from "../../testing/link-model.ts";
import { UdpProxy } from "../../testing/udp-proxy.ts";
import { devServer, livePlayers, liveUntilEnded, liveUntilFrame } from "../support/live.ts";
import { expectOneWorld } from "../support/story.ts";

globalThis.WebSocket ??= WebSocket;

const paths = [
  ["this machine's UDP driver", {}],
  ["node:dgram on IPv6", { udpDriver: "dgram", host: "::1" }],
];

test.concurrent.for(paths)(
  "on %s, ten players on all kinds of link end in one world",
  async ([, options], { expect, onTestFinished }) => {
    const server = await devServer({ queues: { "5v5": { teams: [5, 5], keyframeInterval: 60 } } }, options);
    const links = [BAD_LINK, { delayMs: 60, jitterMs: 60, duplication: 0.3 }, {}, {}, { loss: 1 }, {}];
    const proxies = await Promise.all(links.map((link) => UdpProxy.start(link)));
    onTestFinished(() => Promise.all([server.close(), ...proxies.map((proxy) => proxy.close())]));
    const [, , bursty, moving, , masherLink] = proxies;
    const each = (i) =>
      proxies[i] ? { platform: proxies[i].around(defaultPlatform) } : i === 6 ? { platform: browserPlatform } : {};
    const players = await livePlayers(server.url, { queue: "5v5", count: 10, endFrame: 360, stateBytes: 5000, each });
    await liveUntilFrame(players, 30);
    const rates = players.slice(7).map((player) => {
      const rate = new FrameRate();
      player.onTick = ({ frame }) => rate.sample(performance.now(), frame);
      return rate;
    });
    const masher = players[5];
    const before = { frame: masher.match.frame, given: masher.given };
    let masherPackets = 0;
    masherLink.onPacket = (_, direction) => (masherPackets += Number(direction === "up"));
    const mashing = setInterval(() => masher.press(), 10);
    for (let round = 0; round < 3; round++) {
      for (const i of [0, 1, 2, 3, 4, 6]) players[i].press(4096);
      moving.rebind();
      bursty.link.loss = 1;
      await sleep(400 + 300 * round);
      bursty.link.loss = 0;
      await sleep(3000);
    }
    clearInterval(mashing);
    expect(masher.given - before.given).toBeGreaterThan(3 * masherPackets);
    expect(masherPackets).toBeLessThanOrEqual(masher.match.frame - before.frame + 3);
    players[6].pressRate = 0;
    await sleep(500);
    await players[6].rejoin();
    expect(players[6].match.frame).toBeGreaterThan(0);
    await liveUntilEnded(players);
    expectOneWorld(players);
    expect(players.map(({ refused }) => refused)).toEqual(Array(10).fill(0));
    expect([0, 3, 4, 6].map((i) => players[i].match.stats.transport)).toEqual(["udp", "udp", "websocket", "websocket"]);
    for (const rate of rates) expect(rate.perSecond).toBeGreaterThanOrEqual(14.9);
  },
);
