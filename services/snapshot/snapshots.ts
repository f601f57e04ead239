import { Counter } from "prom-client";
import type { Context } from "../../platform/context.ts";
import type { Gzip } from "../../platform/gzip.ts";
import { type Mail, matchTopic } from "../../platform/mail.ts";
import { fenceOf, readPlacement, readSetup, writeOutcome } from "../../platform/records.ts";
import { leaseKey, type SnapshotApi } from "../../platform/services.ts";
import { readText, type Store } from "../../platform/store/store.ts";
import { TickmeshError } from "../../proto/errors.ts";
import { type Receipt, Receipt_Status as Status } from "../../proto/gen/services.ts";
import type { Outcome } from "../../proto/match.ts";
import { releaseSeats, storeChunk } from "./chunks.ts";
import { readRejoin, storeKeyframe } from "./keyframes.ts";
import { ENDED_TTL_MS, endedFence, matchKey, unknownMatch } from "./match-key.ts";

const LEASE_MS = 10_000;
/** Uploads that are unpacked at once. With the largest state allowed, they take 256 MB. */
const MAX_UPLOADS = 16;

export interface SnapshotParts {
  readonly store: Store;
  readonly mail: Mail;
  readonly gzip: Gzip;
}

/** The snapshot service: the only writer of a match's record. It keeps no state of its own. */
export function createSnapshots({ runtime, log, metrics }: Context, { store, mail, gzip }: SnapshotParts): SnapshotApi {
  const registers = [metrics];
  const reads = new Counter({
    name: "tickmesh_rejoin_reads_total",
    help: "Reads of a keyframe and its tail.",
    registers,
  });
  const keyframes = new Counter({ name: "tickmesh_keyframes_stored_total", help: "Keyframes stored.", registers });
  let uploads = 0;

  const failed = (error: unknown): Receipt => {
    if (!(error instanceof TickmeshError)) log.error({ err: error }, "Could not store a chunk");
    return { status: Status.FAILED, logBytes: 0, keyframe: 0 };
  };

  return {
    async createMatch({ setup, placement }) {
      const { id, expiresMs } = readSetup(setup);
      const owner = fenceOf(readPlacement(placement).owner);
      const change = { expect: { owner: null }, set: { setup, placement, owner }, ttlMs: expiresMs - runtime.wallMs() };
      if (await store.update(matchKey(id), change)) return {};
      if ((await readText(store, matchKey(id), ["owner"]))[0] === owner) return {};
      throw new TickmeshError("replaced", "The match has another owner");
    },

    async moveMatch({ matchId, fromOwner, placement }) {
      const key = matchKey(matchId);
      const owner = fenceOf(readPlacement(placement).owner);
      const moved = await store.update(key, { expect: { owner: fromOwner }, set: { owner, placement } });
      if (!moved && (await readText(store, key, ["owner"]))[0] !== owner)
        throw new TickmeshError("replaced", "The match has another owner");
      mail.publish(matchTopic, { matchId, change: "owner" });
      return {};
    },

    async abandonMatch({ matchId, owner, reason }) {
      const outcome = writeOutcome({ verdict: "abandoned", frame: 0, reason: reason as Outcome["reason"], left: [] });
      const change = {
        expect: { owner: owner || null },
        set: { owner: endedFence(owner), outcome },
        ttlMs: ENDED_TTL_MS,
      };
      if (await store.update(matchKey(matchId), change)) mail.publish(matchTopic, { matchId, change: "outcome" });
      return {};
    },

    async releaseSeat({ matchId, seat }) {
      await releaseSeats(store, matchId, [seat]);
      return {};
    },

    async flush({ worker, chunks }) {
      const [receipts] = await Promise.all([
        Promise.all(chunks.map((chunk) => storeChunk(store, mail, worker, chunk).catch(failed))),
        store.update(leaseKey(worker), { set: { v: "1" }, ttlMs: LEASE_MS }).catch(failed),
      ]);
      return { receipts };
    },

    async storeKeyframe(request) {
      if (uploads >= MAX_UPLOADS) throw new TickmeshError("busy", "Too many keyframes are being stored; try again");
      uploads++;
      try {
        if (!(await storeKeyframe(store, gzip, request))) return {};
      } finally {
        uploads--;
      }
      keyframes.inc();
      mail.publish(matchTopic, { matchId: request.matchId, change: "keyframe" });
      return {};
    },

    async readMatch({ matchId }) {
      const [setup, placement, outcome] = await readText(store, matchKey(matchId), ["setup", "placement", "outcome"]);
      if (!setup || !placement) throw unknownMatch();
      return { setup, placement, outcome };
    },

    readRejoin({ matchId }) {
      reads.inc();
      return readRejoin(store, matchId);
    },
  };
}
