import type { Runtime } from "../proto/runtime.ts";

/** Requests that are held until something happens to their key, or their time is up. */
export class Waiters {
  size = 0;
  private readonly byKey = new Map<string, Set<() => void>>();
  private readonly runtime: Runtime;

  constructor(runtime: Runtime) {
    this.runtime = runtime;
  }

  /** Reads, and unless that is `done`, waits and reads again. A wake-up during the first read is not missed. */
  async hold<Value>(
    key: string,
    holdMs: number,
    read: () => Promise<Value>,
    done: (value: Value) => boolean,
  ): Promise<Value> {
    let wake = (): void => {};
    const woken = new Promise<void>((resolve) => {
      wake = resolve;
    });
    const waiters = this.byKey.get(key) ?? new Set();
    this.byKey.set(key, waiters.add(wake));
    this.size++;
    const cancel = this.runtime.after(holdMs, wake);
    try {
      const value = await read();
      if (done(value)) return value;
      await woken;
      return await read();
    } finally {
      cancel();
      this.size--;
      waiters.delete(wake);
      if (waiters.size === 0) this.byKey.delete(key);
    }
  }

  wake(key: string): void {
    for (const wake of this.byKey.get(key) ?? []) wake();
  }

  wakeAll(): void {
    for (const key of this.byKey.keys()) this.wake(key);
  }
}
