import { type Config, parseConfig } from "../../platform/config.ts";
import type { Game } from "../../sim/game.ts";
import { BAD_LINK } from "../../testing/link-model.ts";
import { loadGame } from "../load-game.ts";
import { table } from "../table.ts";
import { createContext } from "../wiring/context.ts";
import { startDev } from "../wiring/dev.ts";
import { type MatchReport, playMatch } from "./play.ts";

export const DEFAULT_SECONDS = 20;
/** The bad link slows a strict match about this many times, so its arena is that much shorter. */
const STRICT_SLOWDOWN = 5;
const LINK = `${BAD_LINK.delayMs} ± ${BAD_LINK.jitterMs} ms and ${BAD_LINK.loss * 100}% loss each way`;

export function demoQueues(seconds: number, strict: boolean): Config["queues"] {
  // The time limit ends a game that has no result of its own by then.
  const rules = { teams: [5, 5], maxMatchMs: (seconds + 5) * 1000, settings: { seconds } };
  const strictRules = { ...rules, mode: "strict", settings: { seconds: Math.ceil(seconds / STRICT_SLOWDOWN) } };
  return parseConfig({ queues: { demo: rules, ...(strict && { "demo-strict": strictRules }) } }).queues;
}

/** Returns whether all players of each match agree. */
export async function playAndReport(
  { url }: { url: string },
  queues: Config["queues"],
  { game, seconds, json }: { game: Game | undefined; seconds: number; json: boolean | undefined },
): Promise<boolean> {
  if (!json)
    console.log(`Ten bots play ${game?.build ?? "the arena"} for ${seconds} s over UDP. One has a bad link: ${LINK}.`);
  const matches = await Promise.all(
    Object.entries(queues).map(([queue, { mode }]) => playMatch(url, queue, mode, game)),
  );
  const ok = matches.every(({ agree }) => agree);
  console.log(json ? JSON.stringify({ ok, matches }) : matches.map(describe).join("\n"));
  return ok;
}

function describe({ mode, verdict, result, agree, players }: MatchReport): string {
  const rows = players.map((p) => [
    p.player,
    p.link,
    p.framesPerSecond.toFixed(2),
    p.frame,
    p.checksum,
    `${p.commandsApplied} of ${p.commandsGiven}`,
    p.bytesUpPerPacket.toFixed(0),
    p.bytesDownPerPacket.toFixed(0),
  ]);
  const faults = players.flatMap(({ player, error, resyncs, commandsInOrder }) => [
    ...(error ? [`  ${player} failed: ${error}`] : []),
    ...(resyncs > 0 ? [`  ${player} was outvoted and reloaded ${resyncs} times`] : []),
    ...(commandsInOrder || resyncs > 0 ? [] : [`  ${player}'s commands were not applied once each, in order`]),
  ]);
  return [
    `\n${mode === "strict" ? "Strict: the room waits for every player" : "Optimistic: the room waits for nobody"}`,
    table([["player", "link", "frames/s", "frame", "checksum", "commands", "B up", "B down"], ...rows]),
    ...faults,
    `  ${agree ? "All ten agree." : "THE PLAYERS DO NOT AGREE."}${result === undefined ? "" : ` Result (${verdict}): ${JSON.stringify(result)}`}`,
  ].join("\n");
}

export async function demo(flags: { seconds: number; strict?: boolean; game?: string; json?: boolean }): Promise<void> {
  const game = flags.game === undefined ? undefined : await loadGame(flags.game);
  const queues = demoQueues(flags.seconds, flags.strict ?? false);
  const config = { ...parseConfig({}), queues };
  const server = await startDev(createContext("demo", "error"), { host: "127.0.0.1", port: 0, udpPort: 0, config });
  try {
    if (!(await playAndReport(server, queues, { game, seconds: flags.seconds, json: flags.json })))
      process.exitCode = 1;
  } finally {
    await server.close();
  }
}
