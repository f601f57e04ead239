import { expect, test } from "vitest";
import { queueRules } from "../../platform/queue-rules.ts";
import { StateVotes } from "./state-votes.ts";

function start(rules = {}) {
  const [agreed, desyncs] = [[], []];
  const votes = new StateVotes(queueRules.parse({ teams: [3], ...rules }), Array(3).fill({ presence: "present" }), {
    agreed: (frame) => agreed.push(frame),
    keyframeAgreed() {},
    desync: ({ frame, ballots, outvoted }) => desyncs.push({ frame, ballots: [...ballots], outvoted }),
  });
  const report = (frame, values, openFrame = frame) => {
    for (const [seat, value] of values.entries())
      if (value !== undefined) votes.report(seat, { type: "checksum", frame, value }, openFrame);
    votes.tick(openFrame, openFrame);
  };
  return { votes, report, agreed, desyncs };
}

test("a unanimous vote is not held again when its seats repeat themselves, and a ruling still outvotes them", () => {
  const { votes, report, agreed, desyncs } = start();
  report(30, [7, 7, 7]);
  report(30, [7, 8, 8]);
  expect([agreed, desyncs]).toEqual([[30], []]);
  expect(votes.rule(30, { checksum: 9, hash: "" }, 60)).toEqual(new Set());
  expect(desyncs).toEqual([{ frame: 30, ballots: [7, 7, 7], outvoted: [0, 1, 2] }]);
});

test.each([1, 7, 30, 3600])("with a checksum every %i frames, a late one is compared as long as any is", (interval) => {
  const { votes, report, desyncs } = start({ checksumInterval: interval });
  const frames = Array.from({ length: Math.ceil(2000 / interval) + 2 }, (_, i) => (i + 1) * interval);
  for (const frame of frames) report(frame, [frame, frame]);
  for (const frame of frames) report(frame, [undefined, undefined, 0], frames.at(-1));
  const remembered = frames.filter((frame) => frame > frames.at(-1) - votes.rememberFrames);
  expect(desyncs).toEqual(remembered.map((frame) => ({ frame, ballots: [frame, frame, 0], outvoted: [2] })));
});
