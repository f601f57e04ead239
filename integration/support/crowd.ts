import { setTimeout as sleep } from "node:timers/promises";
import { Swarm, type SwarmOptions } from "../../cli/loadtest/swarm.ts";
import type { LedgerPlayer } from "../../testing/ledger-player.ts";
import { waitFor } from "./processes.ts";

export const framesOf = ({ match }: LedgerPlayer): number => match.frame + match.backlog;

/** Players in live 5v5 matches, with what a test or a benchmark asks about them. */
export class Crowd {
  readonly swarm: Swarm;

  private constructor(swarm: Swarm) {
    this.swarm = swarm;
  }

  static async start(url: string, players: number, options: Partial<SwarmOptions> = {}): Promise<Crowd> {
    const crowd = new Crowd(await Swarm.start({ url, queue: "5v5", stateBytes: 1024, transport: "udp", ...options }));
    await crowd.swarm.add(players);
    await crowd.untilPlaying();
    return crowd;
  }

  get players(): LedgerPlayer[] {
    return this.swarm.players;
  }

  total(field: "rewinds" | "resyncs" | "reconnects"): number {
    return this.players.reduce((sum, { match }) => sum + match.stats[field], 0);
  }

  /** Until every player has had frames made durable that did not exist at the call. */
  async untilPlaying(): Promise<void> {
    const before = this.players.map(framesOf);
    const playing = ({ match, ending }: LedgerPlayer, i: number): boolean => {
      if (ending) throw ending.error ?? new Error(`A match ended: ${ending.reason}`);
      return match.connected && match.durableFrames > before[i]! + 2 * match.header.hz;
    };
    await waitFor("all to be playing", () => this.players.every(playing), 60_000);
  }

  /** Lets the last commands land, and counts what is wrong. All of it should be 0. */
  async faults(): Promise<{ commands: number; checksums: number; failed: number }> {
    const commands = (): number => this.players.reduce((sum, player) => sum + player.faults, 0);
    for (const player of this.players) player.pressRate = 0;
    for (let waits = 0; waits < 100 && commands() > 0; waits++) await sleep(100);
    const faults = {
      commands: commands(),
      checksums: this.swarm.mismatches,
      failed: this.players.filter(({ ending }) => ending).length,
    };
    for (const player of this.players) player.pressRate = 0.2;
    return faults;
  }
}

export const NO_FAULTS = { commands: 0, checksums: 0, failed: 0 };
