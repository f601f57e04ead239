import { LRUCache } from "lru-cache";
import type { Runtime } from "../../proto/runtime.ts";

export interface CacheOptions<Value> {
  readonly ttlMs: number;
  readonly maxBytes: number;
  sizeOf(value: Value): number;
  read(key: string): Promise<Value>;
}

/** However many ask for a key at once, it is read once. */
export class ReadCache<Value extends object> {
  private readonly values: LRUCache<string, Value>;
  private readonly reading = new Map<string, Promise<Value>>();
  private readonly read: (key: string) => Promise<Value>;

  constructor(runtime: Runtime, { ttlMs, maxBytes, sizeOf, read }: CacheOptions<Value>) {
    this.read = read;
    this.values = new LRUCache({
      ttl: ttlMs,
      ttlResolution: 0,
      perf: runtime,
      maxSize: maxBytes,
      sizeCalculation: sizeOf,
    });
  }

  peek(key: string): Value | undefined {
    return this.values.peek(key);
  }

  async get(key: string): Promise<Value> {
    const known = this.values.get(key) ?? this.reading.get(key);
    if (known) return known;
    const reading = this.read(key);
    this.reading.set(key, reading);
    try {
      const value = await reading;
      if (this.reading.get(key) === reading) this.values.set(key, value);
      return value;
    } finally {
      if (this.reading.get(key) === reading) this.reading.delete(key);
    }
  }

  /** A read that is under way still answers those who wait for it, but is not kept. */
  forget(key: string): void {
    this.values.delete(key);
    this.reading.delete(key);
  }

  purge(): void {
    this.values.purgeStale();
  }
}
