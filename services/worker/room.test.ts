import fc from "fast-check";
import { expect, test } from "vitest";
import { queueRules } from "../../platform/queue-rules.ts";
import { FrameLog } from "../../proto/frame-log.ts";
import { FrameReader } from "../../proto/frame-reader.ts";
import { Room } from "./room.ts";
import { Vote } from "./vote.ts";

function start(rules = {}) {
  const reports = [];
  const seats = [0, 1].map((team) => ({ account: "", player: "", team, data: null }));
  const room = new Room({ heldBytes: 1, seats, rules: queueRules.parse({ teams: [1, 1], ...rules }) }, new FrameLog(), {
    refereed: false,
    onDesync() {},
    onWrong() {},
    fills: [],
    wallMs: () => 0,
    players: { joined() {}, heard: (health) => reports.push(health.rejoinMs) },
  });
  const reader = new FrameReader(room.log, { seats: 2, heldBytes: 1, keyframeInterval: 300 }, 0);
  for (const seat of room.seats) seat.ready = true;
  /** Seat 0 sends these messages, or with `null` no packet. Returns the frame, if one closed. */
  const tick = (messages = []) => {
    for (const message of messages ?? []) room.receive(room.seats[0], message);
    if (messages) room.seats[0].hear(true);
    room.seats[1].hear(true);
    room.seats[1].stamp(1e9, room.log.nextFrame);
    room.tick();
    return reader.frame < room.log.nextFrame ? reader.next() : undefined;
  };
  return { room, tick, reports };
}

const held = (value) => ({ type: "held", bytes: Uint8Array.of(value) });
const command = (length, value = 0) => ({ type: "command", bytes: new Uint8Array(length).fill(value) });
const stamp = (frame) => ({ type: "stamp", frame });

test("held bytes repeat for a second, marked predicted, then go to zeros; a command never repeats", () => {
  const { tick } = start();
  expect(tick([held(7), command(1)]).seats[0]).toMatchObject({
    held: Uint8Array.of(7),
    predicted: false,
    commands: [Uint8Array.of(0)],
  });
  const silent = Array.from({ length: 40 }, () => tick(null).seats[0]);
  expect(silent.map((input) => input.held[0])).toEqual([...Array(15).fill(7), ...Array(25).fill(0)]);
  expect(silent.every(({ predicted, commands }) => predicted && commands.length === 0)).toBe(true);
  expect(silent.findIndex(({ presence }) => presence === "away")).toBe(29);
  expect(tick().seats[0]).toMatchObject({ held: Uint8Array.of(7), predicted: false, presence: "present" });
});

test("a large command lands whole, and those behind it wait for the seat's budget", () => {
  const { tick } = start({ seatBudgetBytes: 100 });
  const frames = [tick([command(999), command(1), command(1)]), ...Array.from({ length: 11 }, () => tick())];
  expect(frames.map(({ seats }) => seats[0].commands.length)).toEqual([1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 2, 0]);
});

test("a command is refused only past the queue's limit, counted in frames", () => {
  const { room, tick } = start();
  for (let i = 0; i < 100; i++) tick();
  expect(tick([stamp(24), command(1, 1), stamp(25), command(1, 2)]).seats[0].commands).toEqual([Uint8Array.of(2)]);
  expect(room.seats[0].refused).toEqual([{ first: 0, count: 1 }]);
});

test("a server event is in exactly one frame", () => {
  const { room, tick } = start();
  const event = { type: "command", data: Uint8Array.of(9) };
  const directive = { id: 5, order: { type: "command", base64: "CQ==" } };
  room.direct([directive, directive]);
  expect([tick().events, tick().events]).toEqual([[event], []]);
});

test("in strict mode an input lands on its stamp, and a frame waits for each present seat until the timeout", () => {
  const { tick } = start({ mode: "strict", strictTimeoutMs: 1000 });
  const frames = [tick([stamp(3), held(5), command(1)]), tick(), tick(), tick(), tick([stamp(4)])];
  expect(frames.map((frame) => frame && [frame.seats[0].held[0], frame.seats[0].commands.length])).toEqual([
    [0, 0],
    [0, 0],
    [0, 0],
    undefined,
    [5, 1],
  ]);
  const waits = Array.from({ length: 18 }, () => tick()?.seats[0].predicted);
  expect(waits).toEqual([...Array(15).fill(undefined), true, true, true]);
});

test("health is heard once a second, and a rejoin even just after", () => {
  const { tick, reports } = start();
  for (const rejoinMs of [0, 0, 300, 400]) tick([{ type: "health", rejoinMs }]);
  expect(reports).toEqual([0, 300]);
});

test("what no correct client sends is malformed", () => {
  const { tick } = start();
  expect(() => tick([{ type: "held", bytes: new Uint8Array(2) }])).toThrow("wrong length");
  expect(() => tick([command(4097)])).toThrow("size limit");
  expect(() => tick([{ type: "result", frame: 5, value: "1" }])).toThrow("yet to come");
  expect(() => tick(Array(2049).fill(command(0)))).toThrow("too many commands");
});

const present = (count) => Array(count).fill({ presence: "present" });

test("the order of ballots decides nothing", () => {
  fc.assert(
    fc.property(fc.array(fc.nat(2), { minLength: 2, maxLength: 10 }), fc.nat(), (values, shift) => {
      const vote = new Vote(values.length);
      let tally = { state: "open" };
      for (let i = 0; tally.state === "open"; i++) {
        const seat = (i + shift) % values.length;
        vote.cast(seat, values[seat]);
        tally = vote.tally(present(values.length), 0, 30);
      }
      const value = [0, 1, 2].find((choice) => 2 * values.filter((other) => other === choice).length > values.length);
      expect(tally).toEqual(value === undefined ? { state: "split" } : { state: "agreed", value });
    }),
    { seed: 1 },
  );
});

test("a vote needs two seats, and waits for a straggler only so long", () => {
  const lone = new Vote(2);
  lone.cast(0, "a");
  expect(lone.tally([{ presence: "present" }, { presence: "away" }], 999, 30).state).toBe("open");
  const vote = new Vote(3);
  vote.cast(0, "a");
  vote.cast(1, "b");
  expect([100, 129, 130].map((tick) => vote.tally(present(3), tick, 30).state)).toEqual(["open", "open", "split"]);
});

test("commands of any size keep their bytes, while two rooms take turns and some wait for their budget", () => {
  fc.assert(
    fc.property(
      fc.array(fc.array(fc.oneof(fc.nat(40), fc.nat(3000)), { maxLength: 4 }), { maxLength: 20 }),
      (turns) => {
        const rooms = [start(), start()].map(({ tick }) => ({ tick, given: [], landed: [] }));
        for (const [turn, lengths] of [...turns, ...Array(600).fill([])].entries()) {
          const { tick, given, landed } = rooms[turn % 2];
          const commands = lengths.map((length, i) => command(length, 4 * turn + i));
          given.push(...commands.map(({ bytes }) => bytes.join()));
          landed.push(...tick([stamp(1e9), ...commands]).seats[0].commands.map((bytes) => bytes.join()));
        }
        for (const { given, landed } of rooms) expect(landed).toEqual(given);
      },
    ),
    { seed: 1, numRuns: 30 },
  );
});
