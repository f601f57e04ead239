import { setTimeout as sleep } from "node:timers/promises";
import { test } from "vitest";
import { livePlayers, liveUntilEnded, liveUntilFrame } from "./support/live.ts";
import { expectOneWorld } from "./support/story.ts";

/** The queue that the suite needs: 60 Hz brings a keyframe every five seconds. */
export const rejoinQueues = { fast: { teams: [2, 2], hz: 60 } };

export function rejoinContract(url) {
  test.concurrent.for([
    [1024, "udp"],
    [1024 * 1024, "udp"],
    [1024, "websocket"],
  ])(
    "with a state of %i bytes on %s, a client that lost everything steps only the tail",
    async ([stateBytes, transport], { expect }) => {
      const players = await livePlayers(url(), {
        queue: "fast",
        count: 4,
        stateBytes,
        endFrame: 1100,
        each: () => ({ transport }),
      });
      const [player, ...others] = players;
      player.pressRate = 0;
      for (const [frame, keyframe] of [
        [0, 0],
        [150, 0],
        [500, 300],
        [800, 600],
      ]) {
        await liveUntilFrame(others, frame);
        await player.rejoin();
        expect(player.match.frame).toBe(keyframe);
        player.press();
        await sleep(400);
        expect(player.match.stats.steps).toBe(player.match.frame - keyframe);
      }
      await liveUntilEnded(players);
      expectOneWorld(players);
    },
  );
}
