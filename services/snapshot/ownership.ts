// The ways in which a match gets an owner.
import { swapClaim } from "../../platform/claims.ts";
import { listRooms, unlistRoom } from "../../platform/directory.ts";
import { matchTopic } from "../../platform/mail.ts";
import { type Placement, readPlacement, readSetup, type Setup } from "../../platform/records.ts";
import { readText } from "../../platform/store/store.ts";
import { TickmeshError } from "../../proto/errors.ts";
import type { CreateMatchRequest, Restore, TakeMatchRequest, TakenMatch } from "../../proto/gen/services.ts";
import { fenceOf } from "../../proto/match.ts";
import { matchKey, readMark } from "./match-key.ts";
import type { Writing } from "./writing.ts";

const NOT_TAKEN: TakenMatch = { match: undefined, from: undefined, frames: new Uint8Array() };

const listingOf = ({ id, seats }: Setup) => [{ matchId: id, seats: seats.length }];

/** Whether the store, to have this owner or none, must have lost the writes that made `epoch`. */
export function isOutdated(owner: string | undefined, epoch: number): boolean {
  return owner === undefined || Number.parseInt(owner, 10) < epoch;
}

export async function createMatch(
  { runtime, store }: Writing,
  { setup, placement }: CreateMatchRequest,
): Promise<void> {
  const match = readSetup(setup);
  const { owner } = readPlacement(placement);
  const key = matchKey(match.id);
  await listRooms(store, owner.worker, listingOf(match));
  const change = {
    expect: { owner: null },
    set: { setup, placement, owner: fenceOf(owner) },
    ttlMs: match.expiresMs - runtime.wallMs(),
  };
  if (!(await store.update(key, change)) && !(await readText(store, key, ["setup"]))[0])
    throw new TickmeshError("unknown-match", "The match was given up before it was created");
}

/** The log is read after the fence has moved, so no frame can follow those that the new owner gets. */
export async function takeMatch(
  { store }: Writing,
  { matchId, fromWorker, worker, udp, socket }: TakeMatchRequest,
): Promise<TakenMatch> {
  const key = matchKey(matchId);
  const [setup, before, outcome] = await readText(store, key, ["setup", "placement", "outcome"]);
  const owner = before ? readPlacement(before).owner : undefined;
  if (!setup || outcome || owner?.worker !== fromWorker) {
    await unlistRoom(store, fromWorker, matchId);
    // It may have gone back to that worker since it was read.
    const [now] = await readText(store, key, ["owner"]);
    if (setup && now?.split(":")[1] === fromWorker) await listRooms(store, fromWorker, listingOf(readSetup(setup)));
    return NOT_TAKEN;
  }
  const placement: Placement = { v: 1, owner: { epoch: owner.epoch + 1, worker }, udp, socket };
  const set = { owner: fenceOf(placement.owner), placement: JSON.stringify(placement) };
  if (worker !== fromWorker) await listRooms(store, worker, listingOf(readSetup(setup)));
  if (!(await store.update(key, { expect: { owner: fenceOf(owner) }, set }))) return NOT_TAKEN;
  if (worker !== fromWorker) await unlistRoom(store, fromWorker, matchId);
  const from = readMark((await readText(store, key, ["resume"]))[0]);
  const frames = await store.readLog(key, from.offset);
  // Had the store lost the match meanwhile, an empty log would start it over.
  if ((await readText(store, key, ["owner"]))[0] !== set.owner) return NOT_TAKEN;
  return { match: { setup, placement: set.placement }, from, frames };
}

/** A live room writes its match again, over whatever an older owner left. Its players get their claims back. */
export async function restoreMatch(
  { runtime, store, mail }: Writing,
  restore: Restore,
  leftSeats: readonly number[],
): Promise<void> {
  const setup = readSetup(restore.setup);
  const placement = readPlacement(restore.placement);
  const { id: matchId, queue, build, heldBytes, expiresMs } = setup;
  const key = matchKey(matchId);
  const ttlMs = expiresMs - runtime.wallMs();
  const old = await store.readAll(key);
  const owner = old.get("owner")?.toString();
  const fence = fenceOf(placement.owner);
  if (owner !== fence) {
    if (!isOutdated(owner, placement.owner.epoch)) return;
    const start = JSON.stringify(restore.start);
    const cleared = Object.fromEntries([...old.keys()].map((field) => [field, null]));
    const set = { ...cleared, setup: restore.setup, placement: restore.placement, owner: fence, start, resume: start };
    await listRooms(store, placement.owner.worker, listingOf(setup));
    if (!(await store.update(key, { expect: { owner: owner ?? null }, set, dropLog: true, ttlMs }))) return;
    mail.publish(matchTopic, { matchId, change: "owner", placement });
  }
  const claims = setup.seats.map(({ account, player, data }, seat) => {
    const ticket = { id: matchId, account, player, queue, build, heldBytes, data: JSON.stringify(data), createdMs: 0 };
    return (
      leftSeats.includes(seat) ||
      swapClaim(store, undefined, { v: 1, ticket, seat: { matchId, seat, expiresMs } }, ttlMs)
    );
  });
  await Promise.all(claims);
}
