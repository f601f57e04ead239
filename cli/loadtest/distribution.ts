export interface Percentiles {
  readonly count: number;
  readonly min: number;
  readonly p50: number;
  readonly p90: number;
  readonly p99: number;
  readonly max: number;
}

export type Counts = ReadonlyMap<number, number>;

/** Counts values by size, so its memory does not grow with their number. Round them before adding. */
export class Distribution {
  readonly counts = new Map<number, number>();

  static merge(parts: readonly Counts[]): Distribution {
    const distribution = new Distribution();
    for (const counts of parts) distribution.include(counts);
    return distribution;
  }

  static of(values: readonly number[]): Distribution {
    const distribution = new Distribution();
    for (const value of values) distribution.add(value);
    return distribution;
  }

  add(value: number, times = 1): void {
    this.counts.set(value, (this.counts.get(value) ?? 0) + times);
  }

  include(counts: Counts): void {
    for (const [value, times] of counts) this.add(value, times);
  }

  percentiles(): Percentiles {
    const entries = [...this.counts].sort(([a], [b]) => a - b);
    const count = entries.reduce((sum, [, times]) => sum + times, 0);
    const at = (share: number): number => {
      let below = 0;
      for (const [value, times] of entries) {
        below += times;
        if (below >= share * count) return value;
      }
      return 0;
    };
    return { count, min: at(0), p50: at(0.5), p90: at(0.9), p99: at(0.99), max: at(1) };
  }
}
