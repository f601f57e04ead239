import { bytesToHex } from "@noble/hashes/utils.js";
import type { Orders } from "../proto/data-packet.ts";
import { TickmeshError } from "../proto/errors.ts";
import { INSTANCE_BYTES, type Reason } from "../proto/handshake.ts";
import type { MatchInfo, Rejoin } from "../proto/match.ts";
import { type Runtime, sleep } from "../proto/runtime.ts";
import type { SeatToken } from "../proto/seat-token.ts";
import type { Game } from "../sim/game.ts";
import { backoffMs, retry } from "./backoff.ts";
import type { GatewayApi } from "./gateway-api.ts";
import { Link, type Traffic, type Transport } from "./link.ts";
import { Outbox, type RefusalReason } from "./outbox.ts";
import type { Platform } from "./platform.ts";
import { SendClock } from "./send-clock.ts";
import { World } from "./world.ts";

/** A client keeps trying for this long after its seat would have been given up. */
const GIVE_UP_SLACK_MS = 30_000;
/** A seat that has never reached its room gives up sooner. */
const FIRST_CONTACT_MS = 30_000;
const UPLOAD_PATIENCE_MS = 5000;

const FATAL: Partial<Record<Reason, [TickmeshError["code"], string]>> = {
  "upgrade-required": ["upgrade-required", "The worker speaks another version of the protocol"],
  "token-expired": ["token-expired", "The seat token has expired"],
  "seat-left": ["seat-left", "The seat has left its match"],
  replaced: ["replaced", "Another client has taken the seat"],
};

export interface SessionListener {
  reconnecting(): void;
  resumed(): void;
  /** The world was replaced by one from a keyframe. */
  loaded(): void;
  refused(id: number, reason: RefusalReason): void;
  /** The match has an outcome, and all its frames are here. */
  over(): void;
  failed(error: Error): void;
}

export interface SessionParts<State, View, Effect> {
  readonly api: GatewayApi;
  readonly game: Game<State, View, Effect>;
  readonly token: SeatToken;
  readonly transport: Transport | "auto";
}

/** One client's hold on a seat: it runs the send clock, and turns to the gateway when the room cannot help. */
export class Session<State, View, Effect> {
  match!: MatchInfo;
  world!: World<State, View, Effect>;
  readonly outbox: Outbox;
  readonly traffic: Traffic = { packetsUp: 0, bytesUp: 0, packetsDown: 0, bytesDown: 0 };
  durableFrames = 0;
  loads = 0;
  lastTransport: Transport | undefined;
  connected = false;

  private readonly parts: SessionParts<State, View, Effect>;
  private readonly listener: SessionListener;
  private readonly platform: Platform;
  private readonly runtime: Runtime;
  private readonly instance: string;
  private readonly lifetime = new AbortController();
  private link: Link | undefined;
  private watching: AbortController | undefined;
  private clock: SendClock | undefined;
  private strict = false;
  private everConnected = false;
  private heardMs = 0;
  private uploadedFrame = 0;
  private strictStamp = 0;

  constructor(parts: SessionParts<State, View, Effect>, listener: SessionListener) {
    this.parts = parts;
    this.listener = listener;
    this.platform = parts.api.platform;
    this.runtime = this.platform.runtime;
    this.instance = bytesToHex(this.runtime.randomBytes(INSTANCE_BYTES));
    this.outbox = new Outbox(parts.game.heldBytes, (id, reason) => listener.refused(id, reason));
  }

  get closed(): boolean {
    return this.lifetime.signal.aborted;
  }

  /** The listener then hears `resumed`, `over` or `failed`. */
  start(): void {
    this.heardMs = this.runtime.now();
    this.fetchWorld(false);
  }

  /** The frame to name as the time of an input that is given now. */
  stamp(): number {
    if (this.strict && this.connected) return this.strictStamp;
    // During an outage the room goes on, so a command given at its end is not old.
    return this.world.log.nextFrame + Math.floor(((this.runtime.now() - this.heardMs) * this.match.header.hz) / 1000);
  }

  close(): void {
    this.lifetime.abort();
    this.dropLink();
  }

  /** Gets the frames that the worker cannot give. With `keepState`, the gateway may send the tail alone. */
  private fetchWorld(keepState: boolean): void {
    const { api, token } = this.parts;
    const { signal } = this.lifetime;
    const have = keepState ? { frame: this.world.log.nextFrame, hash: this.world.log.hash } : undefined;
    const outcome = this.match?.outcome;
    this.dropLink();
    const fetched = retry(this.runtime, { signal, patienceMs: this.giveUpMs() - this.runtime.now() }, async () => {
      const rejoin = await api.rejoin(token, have, signal);
      if (outcome && !rejoin.match.outcome)
        throw new TickmeshError("unavailable", "The gateway has not seen the end yet");
      return rejoin;
    });
    fetched.then((rejoin) => this.adopt(rejoin)).catch((error) => this.fail(error));
  }

  private async adopt({ match, frame, continues, keyframe, tail }: Rejoin): Promise<void> {
    const { game, token } = this.parts;
    if (match.header.build !== game.build || match.rules.heldBytes !== game.heldBytes)
      throw new TickmeshError("wrong-build", `The match needs the build ${JSON.stringify(match.header.build)}`);
    const saved = keyframe && { frame, bytes: await this.platform.gunzip(keyframe) };
    if (this.closed) return;
    this.match = match;
    this.strict = match.rules.mode === "strict";
    if (continues) this.world.log.addTail(tail);
    else {
      this.world = new World(
        { game, match, seat: token.seat, outbox: this.outbox, sha256: this.platform.sha256 },
        saved,
        tail,
      );
      this.loads++;
      this.listener.loaded();
    }
    if (this.closed) return;
    if (match.outcome) this.finish();
    else this.openLink();
  }

  private openLink(): void {
    const { api, token, transport } = this.parts;
    const link = new Link(
      {
        platform: this.platform,
        token,
        socketUrl: api.socketUrl(token),
        allowed: transport,
        outbox: this.outbox,
        log: this.world.log,
        traffic: this.traffic,
        match: () => this.match,
        identity: () => ({ instance: this.instance, resuming: this.everConnected, loads: this.loads }),
        heard: (orders) => this.hear(orders),
        lost: () => this.lose(),
        refused: (reason) => this.obeyRefusal(reason),
      },
      this.lastTransport,
    );
    this.link = link;
    this.strictStamp = this.world.log.nextFrame + this.match.rules.inputDelayFrames;
    this.clock = new SendClock(this.runtime, this.match.header.hz, (nowMs, stalledMs) =>
      this.tick(link, nowMs, stalledMs),
    );
  }

  /** The clock sends packets; the player's finger never does. */
  private tick(link: Link, nowMs: number, stalledMs: number): void {
    const { strict } = this;
    if (stalledMs > 0) link.excuse(stalledMs);
    if (strict) this.strictStamp = this.world.log.nextFrame + this.match.rules.inputDelayFrames;
    link.tick(nowMs, strict ? this.strictStamp : undefined);
    if (this.connected) return;
    // A link that has been accepted by nobody for a while may be dialling a room that is gone.
    if (nowMs - link.heardMs > 2000) this.watch();
    if (nowMs > this.giveUpMs() && nowMs - link.heardMs > FIRST_CONTACT_MS / 3)
      this.fail(
        new TickmeshError(
          "unavailable",
          `Cannot reach the room, by UDP at ${this.match.udp.join(", ")} or by WebSocket`,
        ),
      );
  }

  private giveUpMs(): number {
    return this.heardMs + (this.everConnected ? this.match.rules.leftAfterMs + GIVE_UP_SLACK_MS : FIRST_CONTACT_MS);
  }

  private hear(orders: Orders | undefined): void {
    const link = this.link!;
    this.heardMs = link.heardMs;
    if (orders) this.durableFrames = orders.durableFrames;
    if (!this.connected) {
      this.stopWatching();
      this.connected = true;
      this.everConnected = true;
      this.lastTransport = link.transport;
      this.listener.resumed();
    }
    if (!orders || this.closed) return;
    this.platform.onTickLateness?.(orders.lateness / 4);
    this.clock?.sample(orders.lead, link.handshakeMs);
    if (orders.reload) this.fetchWorld(false);
    else if (orders.uploadFrame === 0) this.uploadedFrame = 0;
    else if (orders.uploadFrame !== this.uploadedFrame) void this.upload(orders.uploadFrame);
  }

  private lose(): void {
    this.watch();
    this.disconnect();
  }

  private disconnect(): void {
    const was = this.connected;
    this.connected = false;
    if (was && !this.closed && !this.match.outcome) this.listener.reconnecting();
  }

  private obeyRefusal(reason: Reason): void {
    const fatal = FATAL[reason];
    if (fatal) this.fail(new TickmeshError(...fatal));
    else if (reason === "behind" || reason === "ahead") this.fetchWorld(reason === "behind");
    else {
      // The end is no outage, so the game is not told of one.
      if (reason === "ended") this.connected = false;
      this.watch();
    }
  }

  /** Keeps one request open at the gateway, until the room is heard again or the match has ended. */
  private watch(): void {
    if (this.watching || this.closed) return;
    this.watching = new AbortController();
    const { signal } = this.watching;
    const { api, token } = this.parts;
    const follow = async (): Promise<void> => {
      for (;;) {
        const { epoch } = this.match.owner;
        const askedMs = this.runtime.now();
        const match = await retry(this.runtime, { signal, patienceMs: Number.POSITIVE_INFINITY }, () =>
          api.watch(token, epoch, signal),
        );
        if (match.outcome || match.owner.epoch > epoch) this.match = match;
        if (match.outcome)
          return this.world.log.nextFrame < match.outcome.frame ? this.fetchWorld(true) : this.finish();
        if (match.owner.epoch > epoch) this.link?.redial(this.runtime.now());
        else if (this.runtime.now() - askedMs < 1000) await sleep(this.runtime, backoffMs(this.runtime, 0), signal);
      }
    };
    follow().catch((error) => signal.aborted || this.fail(error));
  }

  private stopWatching(): void {
    this.watching?.abort();
    this.watching = undefined;
  }

  private async upload(frame: number): Promise<void> {
    const { api, token } = this.parts;
    const { signal } = this.lifetime;
    const state = this.world.keyframe(frame);
    this.uploadedFrame = frame;
    if (!state) return;
    const gzipped = await this.platform.gzip(state);
    // If this fails, the room asks another seat.
    await retry(this.runtime, { signal, patienceMs: UPLOAD_PATIENCE_MS }, () =>
      api.upload(token, frame, gzipped, signal),
    ).catch(() => {});
  }

  private dropLink(): void {
    this.clock?.stop();
    this.stopWatching();
    this.link?.close();
    this.link = undefined;
    this.disconnect();
  }

  private finish(): void {
    this.close();
    this.listener.over();
  }

  private fail(error: Error): void {
    if (this.closed) return;
    this.close();
    this.listener.failed(error);
  }
}
