/** Field values that must hold; `null` for a field that must be absent. */
export type Expected = Readonly<Record<string, string | null>>;

export interface Change {
  readonly expect?: Expected;
  /** `null` deletes a field. A record with no fields no longer exists. */
  readonly set?: Readonly<Record<string, string | Uint8Array | null>>;
  /** Keeps only this many bytes of the log. */
  readonly cutLogAt?: number;
  /** From now, for the record and its log. */
  readonly ttlMs?: number;
}

/**
 * Records of named fields, each with an optional byte log. Every call is atomic. One that fails throws `unavailable`
 * and may or may not have happened. A key holds a `{hash tag}`, which keeps a record and its log on one shard.
 */
export interface Store {
  read(key: string, fields: readonly string[]): Promise<(Buffer | undefined)[]>;
  readAll(key: string): Promise<Map<string, Buffer>>;
  /** Compare-and-set. Returns whether the expectation held. */
  update(key: string, change: Change): Promise<boolean>;
  /**
   * Writes `bytes` at `offset` in the log, skipping what is there already and writing nothing past a gap. Returns the
   * log's length, or `undefined` if the expectation failed.
   */
  append(key: string, expect: Expected, offset: number, bytes: Uint8Array): Promise<number | undefined>;
  readLog(key: string, offset: number): Promise<Uint8Array>;
  readonly connected: boolean;
  /** It is close to its memory limit. */
  readonly nearlyFull: boolean;
  close(): Promise<void>;
}

export async function readText(store: Store, key: string, fields: readonly string[]): Promise<(string | undefined)[]> {
  return (await store.read(key, fields)).map((value) => value?.toString());
}
