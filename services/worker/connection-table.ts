import { type Runtime, randomUint32 } from "../../proto/runtime.ts";

/**
 * A worker's connections by id. Ids are random, but drawn so that no two share their low bits. A packet then finds its
 * connection in one read, where a Map takes several, each of which waits for the last.
 */
export class ConnectionTable<Entry extends { readonly id: number }> {
  size = 0;
  private slots: (Entry | undefined)[] = Array.from({ length: 64 });

  /** It stays free until the next `add`. Thirty bits keep it a small integer. */
  drawId(runtime: Runtime): number {
    for (;;) {
      const id = randomUint32(runtime) >>> 2;
      if (!this.near(id)) return id;
    }
  }

  /** The only entry that can have this id. It is not read, so its memory may stay cold. */
  near(id: number): Entry | undefined {
    return this.slots[id & (this.slots.length - 1)];
  }

  get(id: number): Entry | undefined {
    const entry = this.near(id);
    return entry?.id === id ? entry : undefined;
  }

  add(entry: Entry): void {
    this.put(entry.id, entry);
    if (++this.size * 2 <= this.slots.length) return;
    const { slots } = this;
    this.slots = new Array(2 * slots.length).fill(undefined);
    for (const other of slots) if (other) this.put(other.id, other);
  }

  remove(entry: Entry): void {
    if (this.near(entry.id) !== entry) return;
    this.put(entry.id, undefined);
    this.size--;
  }

  private put(id: number, entry: Entry | undefined): void {
    this.slots[id & (this.slots.length - 1)] = entry;
  }
}
