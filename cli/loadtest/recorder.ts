import { performance } from "node:perf_hooks";
import type { Platform } from "../../client/node.ts";
import { Distribution } from "./distribution.ts";

const SAMPLE_MS = 250;
/** Past this share of its time, the generator holds players up. */
const BUSY_SHARE = 0.9;

export interface Sample {
  readonly seconds: number;
  readonly playing: number;
  /** `null` where no watched room ticked. */
  readonly latenessP99Ms: number | null;
  readonly servedBytes: number;
  readonly shed: number;
  /** The share of the time in which the generator's thread was working. */
  readonly busy: number;
}

/** Watches a run from the players' side, so it needs nothing but the public ports. */
export class Recorder {
  readonly samples: Sample[] = [];
  readonly lateness = new Distribution();
  servedBytes = 0;
  shed = 0;
  private recentLateness = new Distribution();
  private timer: NodeJS.Timeout | undefined;

  /** Counts what the gateway serves and sheds. */
  readonly counting = (platform: Platform): Platform => ({
    ...platform,
    request: async (request) => {
      const response = await platform.request(request);
      if (this.timer && response.status === 503) this.shed++;
      else if (this.timer) this.servedBytes += response.body.length;
      return response;
    },
  });

  /** Collects the lateness of the rooms that these players are in. */
  readonly watching = (platform: Platform): Platform => ({
    ...platform,
    onTickLateness: (latenessMs) => {
      if (!this.timer) return;
      this.lateness.add(latenessMs);
      this.recentLateness.add(latenessMs);
    },
  });

  start(playing: () => number): void {
    const startMs = performance.now();
    let before = performance.eventLoopUtilization();
    const sample = (): void => {
      const { count, p99 } = this.recentLateness.percentiles();
      const { servedBytes, shed } = this;
      const busy = performance.eventLoopUtilization(before).utilization || 0;
      const seconds = (performance.now() - startMs) / 1000;
      this.samples.push({
        seconds,
        playing: playing(),
        latenessP99Ms: count > 0 ? p99 : null,
        servedBytes,
        shed,
        busy,
      });
      this.recentLateness = new Distribution();
      before = performance.eventLoopUtilization();
    };
    sample();
    this.timer = setInterval(sample, SAMPLE_MS);
  }

  stop(): void {
    clearInterval(this.timer);
    this.timer = undefined;
  }

  /** How hard the generator worked during the first `seconds`. */
  generator(seconds: number): { busy: number; bottleneck: boolean } {
    let [busySeconds, lastSeconds] = [0, 0];
    for (const sample of this.samples) {
      if (lastSeconds >= seconds) break;
      busySeconds += sample.busy * (sample.seconds - lastSeconds);
      lastSeconds = sample.seconds;
    }
    const busy = lastSeconds > 0 ? busySeconds / lastSeconds : 0;
    return { busy, bottleneck: busy > BUSY_SHARE };
  }
}
