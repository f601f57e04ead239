// A room's objects have left the cache since its last tick, and a worker spends more time waiting for them than
// running its code. Reads that do not depend on each other wait side by side, so each `prefetch` reads a little of every
// cache line that is about to be needed, and returns a number that means nothing.

const sink = new Int32Array(1);

/** Keeps the compiler from removing the reads. */
export function prefetched(value: number): void {
  sink[0] = value;
}
