import { connect, defaultPlatform, type Ending, type Match, randomBot, runBot } from "../../client/node.ts";
import { arena, arenaBot } from "../../examples/arena/index.ts";
import type { Game } from "../../sim/game.ts";
import { FrameRate } from "../../testing/frame-rate.ts";
import { BAD_LINK } from "../../testing/link-model.ts";
import { UdpProxy } from "../../testing/udp-proxy.ts";

const NAMES = ["ada", "bo", "cy", "dee", "eli", "fay", "gus", "hal", "ivy", "jo"];

export interface PlayerReport {
  readonly player: string;
  readonly seat: number;
  readonly link: "clean" | "bad";
  readonly framesPerSecond: number;
  readonly frame: number;
  readonly checksum: string;
  readonly commandsGiven: number;
  readonly commandsApplied: number;
  /** The commands that were applied are the first of those given, each once and in order. */
  readonly commandsInOrder: boolean;
  readonly bytesUpPerPacket: number;
  readonly bytesDownPerPacket: number;
  readonly resyncs: number;
  readonly error: string | undefined;
}

export interface MatchReport {
  readonly mode: string;
  readonly verdict: string | undefined;
  readonly result: unknown;
  readonly agree: boolean;
  readonly players: readonly PlayerReport[];
}

/** Ten bots play one match over real sockets, the last of them through a bad link. */
export async function playMatch(
  url: string,
  queue: string,
  mode: string,
  game: Game | undefined,
): Promise<MatchReport> {
  const proxy = await UdpProxy.start(BAD_LINK);
  try {
    const played = await Promise.all(
      NAMES.map((name, i) => play(url, queue, name, game, i === NAMES.length - 1 ? proxy : undefined)),
    );
    const players = played.map(({ report }) => report).sort((a, b) => a.seat - b.seat);
    const { ending, report: first } = played[0]!;
    // A resync hides a desync from the final checksum, so it counts as a disagreement too.
    const agree = players.every(
      (p) =>
        !p.error && p.checksum === first.checksum && p.frame === first.frame && p.resyncs === 0 && p.commandsInOrder,
    );
    return { mode, verdict: ending.verdict, result: ending.error ? undefined : ending.result, agree, players };
  } finally {
    proxy.close();
  }
}

async function play(url: string, queue: string, name: string, own: Game | undefined, proxy: UdpProxy | undefined) {
  const base = own ?? (arena as Game);
  const given: string[] = [];
  const applied: string[] = [];
  let seat = -1;
  const game: Game = {
    ...base,
    step(state, frame) {
      for (const command of frame.seats[seat]?.commands ?? []) applied.push(command.join());
      base.step(state, frame);
    },
  };
  const platform = proxy?.around(defaultPlatform) ?? defaultPlatform;
  const client = await connect({ url, game, player: `${name} (${queue})`, transport: "udp", platform });
  const match = await client.findMatch({ queue });
  seat = match.seat;
  const bot = (own ? randomBot(own.heldBytes) : arenaBot()) as (
    controls: Pick<Match, "state" | "seat" | "frame" | "hold" | "command">,
  ) => void;
  const rate = new FrameRate();
  const command = (bytes: Uint8Array): number => {
    given.push(bytes.join());
    return match.command(bytes);
  };
  const ending: Ending = await runBot(match, ({ state, frame }) => {
    rate.sample(performance.now(), frame);
    bot({ state, seat, frame, command, hold: (bytes) => match.hold(bytes) });
  });
  const { bytesUp, packetsUp, bytesDown, packetsDown, resyncs } = match.stats;
  const report: PlayerReport = {
    player: name,
    seat,
    link: proxy ? "bad" : "clean",
    framesPerSecond: rate.perSecond,
    frame: match.frame,
    checksum: ending.error ? "-" : match.checksum().toString(16).padStart(8, "0"),
    commandsGiven: given.length,
    commandsApplied: applied.length,
    commandsInOrder: applied.every((bytes, i) => bytes === given[i]),
    bytesUpPerPacket: bytesUp / packetsUp,
    bytesDownPerPacket: bytesDown / packetsDown,
    resyncs,
    error: ending.error?.message,
  };
  return { ending, report };
}
