// Ways to take one defence out of the product, to show that the simulator notices. Each returns its undoing.
import { Outbox } from "../../client/outbox.ts";
import { MemoryStore } from "../../platform/store/memory.ts";
import { StateVotes } from "../../services/worker/state-votes.ts";

function replace<Target, Name extends keyof Target>(
  target: Target,
  name: Name,
  make: (real: Target[Name]) => Target[Name],
): () => void {
  const real = target[name];
  target[name] = make(real);
  return () => {
    target[name] = real;
  };
}

export const BREAKAGES = {
  /** Anyone may append. */
  fencing: () =>
    replace(
      MemoryStore.prototype,
      "append",
      (real) =>
        function (this: MemoryStore, key, _expect, offset, bytes) {
          return real.call(this, key, {}, offset, bytes);
        },
    ),

  /** A new connection sends all commands that the client has not seen land, whatever the room says it has. */
  deduplication: () =>
    replace(
      Outbox.prototype,
      "accept",
      (real) =>
        function (this: Outbox, accept) {
          const took = real.call(this, accept);
          const counters = this as unknown as { writtenBefore: number; pendingFrom: number };
          counters.writtenBefore = Math.min(counters.writtenBefore, counters.pendingFrom);
          return took;
        },
    ),

  /** Frames are voted on before they are stored. */
  "durable-votes": () =>
    replace(
      StateVotes.prototype,
      "tick",
      (real) =>
        function (this: StateVotes, tick) {
          real.call(this, tick, Number.POSITIVE_INFINITY);
        },
    ),
};
