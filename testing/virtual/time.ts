interface Timer {
  readonly atMs: number;
  readonly order: number;
  call: (() => void) | undefined;
}

const earlier = (a: Timer, b: Timer): boolean => a.atMs < b.atMs || (a.atMs === b.atMs && a.order < b.order);

/** Resolves once every promise that can settle without a timer has. */
const settle = (): Promise<void> => new Promise((resolve) => queueMicrotask(() => process.nextTick(resolve)));

/** A clock that jumps from timer to timer. Code under it may use promises, but no real I/O. */
export class VirtualTime {
  nowMs = 0;
  /** A binary heap. */
  private readonly timers: Timer[] = [];
  private made = 0;

  at(atMs: number, call: () => void): () => void {
    const { timers } = this;
    const timer: Timer = { atMs: Math.max(atMs, this.nowMs), order: this.made++, call };
    let i = timers.length;
    for (; i > 0 && earlier(timer, timers[(i - 1) >> 1]!); i = (i - 1) >> 1) timers[i] = timers[(i - 1) >> 1]!;
    timers[i] = timer;
    return () => {
      timer.call = undefined;
    };
  }

  /** Lets `durationMs` pass, or less if `done` comes true. Returns whether it did. */
  async run(durationMs: number, done: () => boolean = () => false): Promise<boolean> {
    const endMs = this.nowMs + durationMs;
    await settle();
    for (let calls = 1; !done(); calls++) {
      if ((this.timers[0]?.atMs ?? Number.POSITIVE_INFINITY) > endMs) {
        this.nowMs = endMs;
        return false;
      }
      const { atMs, call } = this.pop();
      if (!call) continue;
      this.nowMs = atMs;
      call();
      await (calls % 50_000 === 0 ? new Promise(setImmediate) : settle());
    }
    return true;
  }

  /** Lets time pass until the promise settles. */
  async resolve<Value>(promise: Promise<Value>, limitMs = 120_000): Promise<Value> {
    let settled = false;
    const mark = (): void => {
      settled = true;
    };
    promise.then(mark, mark);
    if (!(await this.run(limitMs, () => settled))) throw new Error(`Still waiting after ${limitMs} ms of virtual time`);
    return promise;
  }

  private pop(): Timer {
    const { timers } = this;
    const first = timers[0]!;
    const last = timers.pop()!;
    if (last === first) return first;
    let i = 0;
    for (let child = 1; child < timers.length; child = 2 * i + 1) {
      if (child + 1 < timers.length && earlier(timers[child + 1]!, timers[child]!)) child++;
      if (!earlier(timers[child]!, last)) break;
      timers[i] = timers[child]!;
      i = child;
    }
    timers[i] = last;
    return first;
  }
}
