import { LEAD_STEPS } from "../proto/data-packet.ts";
import { type Runtime, randomShare } from "../proto/runtime.ts";

const SAMPLES = 8;
/** How long before the tick a packet should be read on a link with no jitter: a worker's slot and a late timer. */
const MARGIN_MS = 7;

/**
 * Fires once a tick, at the moment from which a packet lands just before the room's tick: later would miss the frame,
 * and earlier is delay for nothing. The room says how early each packet was. Ticks that a stall swallowed are skipped.
 */
export class SendClock {
  private readonly runtime: Runtime;
  private readonly periodMs: number;
  private readonly onTick: (nowMs: number, stalledMs: number) => void;
  private dueMs: number;
  private cancel: () => void;
  /** A lead is a phase, so leads are averaged as points on a circle. */
  private sumX = 0;
  private sumY = 0;
  private samples = 0;

  constructor(runtime: Runtime, hz: number, onTick: (nowMs: number, stalledMs: number) => void) {
    this.runtime = runtime;
    this.periodMs = 1000 / hz;
    this.onTick = onTick;
    const delayMs = this.periodMs * randomShare(runtime);
    this.dueMs = runtime.now() + delayMs;
    this.cancel = runtime.after(delayMs, this.tick);
  }

  /** `lead` is as on the wire. */
  sample(lead: number, roundTripMs: number): void {
    if (lead >= LEAD_STEPS || this.samples++ < 0) return;
    const angle = (2 * Math.PI * lead) / LEAD_STEPS;
    this.sumX += Math.cos(angle);
    this.sumY += Math.sin(angle);
    if (this.samples < SAMPLES) return;
    const { periodMs } = this;
    const msPerRadian = periodMs / (2 * Math.PI);
    const meanMs = Math.atan2(this.sumY, this.sumX) * msPerRadian;
    const deviationMs = Math.sqrt(-2 * Math.log(Math.min(1, Math.hypot(this.sumX, this.sumY) / SAMPLES))) * msPerRadian;
    const marginMs = MARGIN_MS + 2 * deviationMs;
    const errorMs = meanMs - Math.min(marginMs, periodMs / 2);
    // With jitter of half a tick, no moment is better than another.
    const shiftMs = deviationMs < periodMs / 4 ? errorMs - periodMs * Math.round(errorMs / periodMs) : 0;
    this.dueMs += shiftMs;
    this.sumX = 0;
    this.sumY = 0;
    // The leads that are already on their way back say nothing of the new moment.
    this.samples = -Math.ceil(roundTripMs / periodMs) - 2;
  }

  stop(): void {
    this.cancel();
  }

  private readonly tick = (): void => {
    const { runtime, periodMs } = this;
    const nowMs = runtime.now();
    const missed = Math.max(0, Math.floor((nowMs - this.dueMs) / periodMs));
    this.dueMs += (missed + 1) * periodMs;
    this.cancel = runtime.after(this.dueMs - nowMs, this.tick);
    this.onTick(nowMs, missed * periodMs);
  };
}
