import { performance } from "node:perf_hooks";
import type { Platform } from "../../client/node.ts";
import { messageOf } from "../../proto/errors.ts";
import { STALL_MS } from "../../proto/limits.ts";
import type { LedgerPlayer } from "../../testing/ledger-player.ts";
import { BAD_LINK, CLEAN_LINK } from "../../testing/link-model.ts";
import { withLink } from "./bad-link.ts";
import { type Counts, Distribution } from "./distribution.ts";
import { Storm } from "./storm.ts";
import { Swarm, type SwarmOptions } from "./swarm.ts";

/** How far a player's count of frames may trail the clock at one instant with none lost. */
const IN_FLIGHT_MS = 250;

export interface ShardPlan extends Omit<SwarmOptions, "adapt"> {
  /** `hit` players lose their state. The others should notice nothing, apart from one slow player in each room. */
  readonly role: "steady" | "slow-player" | "hit";
  readonly players: number;
  /** A module and the name of its export that changes the players' platform. */
  readonly adapter?: readonly [url: string, name: string] | undefined;
}

/** Where a shard stands. Counts are since `start`. */
export interface Status {
  readonly seated: number;
  /** How many more frames its slowest room needs before measuring can start. */
  readonly framesToWarm: number;
  readonly playing: number;
  readonly stormIsOver: boolean;
  readonly servedBytes: number;
  readonly shed: number;
  /** Since the last status. */
  readonly lateness: Counts;
  readonly busy: number;
}

export interface Measured {
  readonly framesLost: number;
  readonly framesPerSecond: number[];
  readonly backSeconds: number[];
  readonly landingMs: Counts;
  readonly slowLandingMs: Counts;
}

export interface Verdict {
  readonly wrongChecksums: number;
  readonly wrongCommands: number;
  readonly refused: number;
  readonly withoutKeyframe: number;
  readonly errors: string[];
}

const receivedBy = ({ match }: LedgerPlayer): number => match.frame + match.backlog;

/** Some of a run's rooms, with all their players. It watches from the players' side, so it needs only the public ports. */
export class Shard {
  private readonly plan: ShardPlan;
  private swarm!: Swarm;
  private storm: Storm | undefined;
  private readonly slow = new Set<LedgerPlayer>();
  private watched: { player: LedgerPlayer; frames: number }[] = [];
  private readonly landings = { clean: new Distribution(), slow: new Distribution() };
  private lateness = new Distribution();
  private worstLatenessMs = 0;
  private servedBytes = 0;
  private shed = 0;
  private startMs = 0;
  private utilization = performance.eventLoopUtilization();

  private constructor(plan: ShardPlan) {
    this.plan = plan;
  }

  static async open(plan: ShardPlan): Promise<Shard> {
    const shard = new Shard(plan);
    const adapt: SwarmOptions["adapt"] = plan.adapter && (await import(plan.adapter[0]))[plan.adapter[1]];
    shard.swarm = await Swarm.start({
      ...plan,
      stride: plan.role === "hit" ? 8 : 4,
      adapt: (platform) => shard.watch(adapt?.(platform) ?? platform),
    });
    return shard;
  }

  async populate(): Promise<void> {
    const { swarm, plan } = this;
    if (plan.role !== "slow-player") {
      await swarm.add(plan.players);
      return;
    }
    const links = Array.from({ length: plan.players }, () => ({ ...CLEAN_LINK }));
    for (const [index, player] of (
      await swarm.add(plan.players, (i) => withLink(swarm.platform, links[i]!))
    ).entries()) {
      if (player.match.seat !== 0) continue;
      Object.assign(links[index]!, BAD_LINK);
      this.slow.add(player);
    }
  }

  status(): Status {
    const { servedBytes, shed, storm } = this;
    const { players } = this.swarm;
    const lateness = this.lateness.counts;
    this.worstLatenessMs = Math.max(this.worstLatenessMs, ...lateness.keys());
    const busy = performance.eventLoopUtilization(this.utilization).utilization || 0;
    this.utilization = performance.eventLoopUtilization();
    this.lateness = new Distribution();
    // A storm waits until each room has had time to store a keyframe.
    const toWarm = ({ match, ending }: LedgerPlayer): number =>
      ending ? 0 : 3 * match.header.hz + (this.plan.role === "hit" ? match.rules.keyframeInterval : 0) - match.frame;
    const framesToWarm = this.startMs ? 0 : players.reduce((most, player) => Math.max(most, toWarm(player)), 0);
    const playing = storm?.back ?? players.filter(({ match }) => match.connected).length;
    return {
      seated: players.length,
      framesToWarm,
      playing,
      stormIsOver: storm?.over ?? true,
      servedBytes,
      shed,
      lateness,
      busy,
    };
  }

  start(): void {
    const { swarm, landings, slow } = this;
    this.status();
    [this.servedBytes, this.shed, this.worstLatenessMs, this.startMs] = [0, 0, 0, performance.now()];
    if (this.plan.role === "hit") {
      this.storm = new Storm(swarm.players);
      this.storm.begin(swarm);
      return;
    }
    this.watched = swarm.players
      .filter((player) => !slow.has(player))
      .map((player) => ({ player, frames: receivedBy(player) }));
    swarm.onLanding = (player, frames) =>
      landings[slow.has(player) ? "slow" : "clean"].add(Math.round((1000 * frames) / player.match.header.hz));
  }

  /** Ends the measuring. The players give no more commands. */
  stop(): Measured {
    const { swarm, landings } = this;
    const seconds = (performance.now() - this.startMs) / 1000;
    const frames = this.watched.map((watched) => receivedBy(watched.player) - watched.frames);
    const { hz } = swarm.players[0]!.match.header;
    const due = Math.floor((seconds - IN_FLIGHT_MS / 1000) * hz) - 1;
    // Too few for the count to show, but the rooms say so themselves.
    const skipped = this.worstLatenessMs > STALL_MS ? Math.floor((this.worstLatenessMs * hz) / 1000) : 0;
    for (const player of swarm.players) player.pressRate = 0;
    return {
      framesLost: frames.reduce((most, count) => Math.max(most, due - count), skipped),
      framesPerSecond: frames.map((count) => count / seconds),
      backSeconds: this.storm?.seconds ?? [],
      landingMs: landings.clean.counts,
      slowLandingMs: landings.slow.counts,
    };
  }

  verdict(): Verdict {
    const { players, mismatches } = this.swarm;
    const sum = (count: (player: LedgerPlayer) => number): number =>
      players.reduce((total, player) => total + count(player), 0);
    const endings = players.flatMap(({ ending, match }) =>
      ending
        ? [ending.error ?? `its match ended: ${ending.reason}`]
        : match.connected || match.closed
          ? []
          : ["it cannot reach its room"],
    );
    return {
      wrongChecksums: mismatches + sum(({ match }) => match.stats.resyncs),
      wrongCommands: sum(({ faults }) => faults),
      withoutKeyframe: this.storm?.withoutKeyframe ?? 0,
      refused: sum(({ refused }) => refused),
      errors: [...(this.storm?.errors ?? []), ...endings].map(messageOf),
    };
  }

  close(): Promise<void> {
    return this.swarm.close();
  }

  private watch(platform: Platform): Platform {
    return {
      ...platform,
      onTickLateness: this.plan.role === "hit" ? undefined : (latenessMs) => this.lateness.add(latenessMs),
      request: async (request) => {
        const response = await platform.request(request);
        if (response.status === 503) this.shed++;
        else this.servedBytes += response.body.length;
        return response;
      },
    };
  }
}
