import { createContext } from "../../cli/wiring/context.ts";
import { type DevOptions, startDev } from "../../cli/wiring/dev.ts";
import { type ConnectOptions, connect } from "../../client/node.ts";
import { type ConfigInput, parseConfig } from "../../platform/config.ts";
import { systemRuntime } from "../../proto/runtime.ts";
import { type Ledger, ledgerGame } from "../../testing/ledger-game.ts";
import { LedgerPlayer } from "../../testing/ledger-player.ts";
import { waitFor } from "./processes.ts";
import { Samples } from "./samples.ts";

/** `tickmesh dev` in this process, on free ports. */
export async function devServer(config: ConfigInput, options: Partial<DevOptions> = {}) {
  const context = createContext("test", "error");
  const server = await startDev(context, {
    host: "127.0.0.1",
    port: 0,
    udpPort: 0,
    config: parseConfig(config),
    ...options,
  });
  return { ...server, metrics: () => Samples.read([`${server.url}/metrics`]) };
}

export interface LiveOptions {
  readonly queue: string;
  readonly count: number;
  readonly stateBytes?: number;
  readonly endFrame?: number;
  readonly each?: (player: number) => Partial<ConnectOptions<Ledger>>;
}

/** Ledger players over real sockets. They have a build of their own, so they meet only each other. */
export function livePlayers(url: string, { queue, count, each, ...rules }: LiveOptions): Promise<LedgerPlayer[]> {
  const build = crypto.randomUUID();
  const game = ledgerGame({ ...rules, build });
  const join = async (_: unknown, i: number): Promise<LedgerPlayer> => {
    const client = await connect({ url, game, player: `${i} ${build}`, ...each?.(i) });
    return new LedgerPlayer(client, systemRuntime, Math.random).play(await client.findMatch({ queue }));
  };
  return Promise.all(Array.from({ length: count }, join));
}

export const liveUntilFrame = (players: readonly LedgerPlayer[], frame: number) =>
  waitFor(`frame ${frame}`, () => players.some(({ match }) => match.frame >= frame), 80_000);

export const liveUntilEnded = (players: readonly LedgerPlayer[]) =>
  waitFor("the end of the match", () => players.every(({ ending }) => ending), 80_000);
