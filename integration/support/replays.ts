// Replays for tests and benchmarks, coded as a room would code them.
import { gzipSync } from "node:zlib";
import { type Arena, arena, arenaBot } from "../../examples/arena/index.ts";
import { Writer } from "../../proto/bytes.ts";
import { FrameEncoder } from "../../proto/frame-codec.ts";
import { BEGINNING, FrameLog } from "../../proto/frame-log.ts";
import type { Replay } from "../../proto/replay.ts";
import { logOf } from "../../proto/resimulate.ts";
import { checksum } from "../../sim/checksum.ts";
import type { Game, Header, Json } from "../../sim/game.ts";
import { Simulation } from "../../sim/simulation.ts";
import { seededRandom } from "../../testing/random.ts";
import { draftOf, type PlainDraft } from "./drafts.ts";
import tally from "./tally-game.ts";

export interface Script<State> {
  readonly header: Header;
  readonly frames: number;
  readonly checksumInterval: number;
  readonly keyframeInterval: number;
  input(seat: number, frame: number, state: State): Pick<PlainDraft, "held"> & Partial<PlainDraft>;
}

/** The states come from the inputs as they were given, and not from decoding the log. */
export function record<State, View, Effect>(game: Game<State, View, Effect>, script: Script<State>): Replay {
  const { header, checksumInterval, keyframeInterval } = script;
  const simulation = new Simulation(game, header);
  const [log, encoder] = [new FrameLog(), new FrameEncoder(header.seats.length, game.heldBytes)];
  const checksums: Replay["checksums"][number][] = [];
  const keyframes: Replay["keyframes"][number][] = [];
  const defaults = { predicted: false, presence: "present", settling: [] } as const;
  for (let number = 0; number < script.frames && simulation.result === undefined; number++) {
    const drafts = header.seats.map((_, seat) => ({ ...defaults, ...script.input(seat, number, simulation.state) }));
    const out = new Writer();
    encoder.write(out, drafts.map(draftOf), [], number % keyframeInterval === 0);
    log.add(out.bytes, 0, out.at);
    const seats = drafts.map((draft) => ({
      ...draft,
      commands: draft.settling.filter((bytes) => bytes !== undefined),
    }));
    simulation.step({ number, seats, events: [] });
    const { frame } = simulation;
    if (frame % checksumInterval === 0) checksums.push({ frame, value: checksum(simulation.save()) });
    if (frame % keyframeInterval === 0) keyframes.push({ frame, gzipped: new Uint8Array(gzipSync(simulation.save())) });
  }
  const { frame, hash } = log.markAt(log.nextFrame);
  const result = simulation.result as Json | undefined;
  const replay = {
    header,
    heldBytes: game.heldBytes,
    keyframeInterval,
    start: BEGINNING,
    frames: log.queue.finish(),
    checksums,
    keyframes,
  };
  return result === undefined ? replay : { ...replay, outcome: { verdict: "agreed", frame, hash, result, left: [] } };
}

/** As it would be if the store had lost all before the base frame `first`. */
export function withoutBeginning(replay: Replay, first: number): Replay {
  const { frame, hash, offset } = logOf(replay).markAt(first);
  return {
    ...replay,
    start: { frame, hash },
    frames: replay.frames.slice(offset),
    checksums: replay.checksums.filter((sum) => sum.frame >= first),
    keyframes: replay.keyframes.filter((keyframe) => keyframe.frame >= first),
  };
}

/** Ten bots play to the end of the clock. */
export function recordArena(seconds: number, seed = 1): Replay {
  const seats = Array.from({ length: 10 }, (_, seat) => ({ player: `bot-${seat}`, team: seat % 2, data: null }));
  const header = {
    id: `arena-${seed}`,
    build: arena.build,
    hz: 15,
    seed,
    settings: { seconds, killsToWin: 1e9 },
    seats,
  };
  const random = seededRandom(seed);
  const bots = seats.map(() => ({ think: arenaBot(random), held: new Uint8Array(arena.heldBytes) as Uint8Array }));
  const input = (seat: number, frame: number, state: Arena): ReturnType<Script<Arena>["input"]> => {
    const bot = bots[seat]!;
    const settling: Uint8Array[] = [];
    bot.think({ state, seat, frame, hold: (bytes) => (bot.held = bytes), command: (bytes) => settling.push(bytes) });
    // Real links are late now and then, which a log pays for.
    return { held: bot.held, settling, predicted: random() < 0.02 };
  };
  return record(arena, { header, frames: seconds * header.hz, checksumInterval: 30, keyframeInterval: 900, input });
}

export function recordTally(frames: number, game = tally, players = ["ada", "bø 🎮"]): Replay {
  const seats = players.map((player, team) => ({ player, team, data: { skin: team } }));
  return record(game, {
    header: { id: "tally", build: game.build, hz: 10, seed: 7, settings: { frames }, seats },
    frames,
    checksumInterval: 10,
    keyframeInterval: 30,
    input: (seat, frame) => ({
      held: Uint8Array.of((frame >> 2) + seat),
      predicted: frame % 13 === seat,
      presence: seat === 1 && frame % 50 > 44 ? "away" : "present",
      settling: frame % 7 === seat ? [Uint8Array.of(frame, 1), undefined] : [],
    }),
  });
}
