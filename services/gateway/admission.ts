import { LRUCache } from "lru-cache";

export interface AdmissionLimits {
  /** Requests that are worked on at once. */
  readonly slots: number;
  /** Requests that wait for a slot. Past that, the most junior is shed. */
  readonly queue: number;
  /** A transfer that takes longer gives up its slot and goes on in the slow lane. */
  readonly slotMs: number;
  /** What the slow lane may hold in memory. Past that, its largest transfer is cut. */
  readonly slowBytes: number;
}

export interface Entrant {
  /** Who is asking. A newer request by the same asker takes the older one's place. */
  readonly key: string;
  /** What its transfer holds in memory. It is `undefined` while the gateway, not the client, is what takes time. */
  transferBytes: (() => number) | undefined;
  admit(): void;
  shed(retryAfterMs: number): void;
  cut(): void;
}

interface Entry {
  readonly entrant: Entrant;
  /** When its asker first asked, counting the times that it was shed. */
  readonly sinceMs: number;
  startedMs: number;
  slowBytes: number;
}

const MIN_RETRY_MS = 250;
const MAX_RETRY_MS = 10_000;
const REMEMBERED_ASKERS = 100_000;
/** Counted for each slow transfer on top of its bytes, so that their number is bounded too. */
const CONNECTION_BYTES = 16 * 1024;

/**
 * Bounds a gateway's concurrent work. Those who are shed get evenly spread times to come back, and come back senior to
 * everyone who first asked after them, so nobody starves. It reads no clock.
 */
export class Admission {
  private readonly limits: AdmissionLimits;
  private readonly entries = new Map<string, Entry>();
  private readonly running = new Set<Entry>();
  private readonly slow = new Set<Entry>();
  /** Most senior first. */
  private readonly waiting: Entry[] = [];
  private readonly seniority = new LRUCache<string, number>({ maxSize: REMEMBERED_ASKERS, sizeCalculation: () => 1 });
  private slowBytes = 0;
  /** A moving average of how long a slot is held. */
  private serviceMs = 10;
  private lastRetryMs = 0;

  constructor(limits: AdmissionLimits) {
    this.limits = limits;
  }

  get load(): { running: number; waiting: number; slowBytes: number } {
    return { running: this.running.size, waiting: this.waiting.length, slowBytes: this.slowBytes };
  }

  enter(entrant: Entrant, nowMs: number): void {
    const { key } = entrant;
    const older = this.entries.get(key);
    const queuedSinceMs = older && this.waiting.includes(older) ? older.sinceMs : undefined;
    if (older) {
      this.remove(older, nowMs);
      older.entrant.cut();
    }
    const entry = {
      entrant,
      sinceMs: queuedSinceMs ?? this.seniority.get(key) ?? nowMs,
      startedMs: nowMs,
      slowBytes: 0,
    };
    this.entries.set(key, entry);
    this.waiting.splice(this.waiting.findLastIndex(({ sinceMs }) => sinceMs <= entry.sinceMs) + 1, 0, entry);
    this.fillSlots(nowMs);
    if (this.waiting.length > this.limits.queue) this.shed(this.waiting.pop()!, nowMs);
  }

  /** The request is over, whether it was served or its client went away. */
  leave(entrant: Entrant, nowMs: number): void {
    const entry = this.entries.get(entrant.key);
    if (entry?.entrant !== entrant) return;
    this.remove(entry, nowMs);
    this.fillSlots(nowMs);
  }

  /** Moves slow transfers out of the slots. Call it a few times per `slotMs`. */
  tick(nowMs: number): void {
    for (const entry of this.running) {
      if (!entry.entrant.transferBytes || nowMs - entry.startedMs < this.limits.slotMs) continue;
      this.freeSlot(entry, nowMs);
      this.slow.add(entry);
    }
    this.slowBytes = 0;
    for (const entry of this.slow) {
      entry.slowBytes = entry.entrant.transferBytes!() + CONNECTION_BYTES;
      this.slowBytes += entry.slowBytes;
    }
    const tooMuch = (): boolean => this.slowBytes > this.limits.slowBytes;
    for (const entry of tooMuch() ? [...this.slow].sort((a, b) => b.slowBytes - a.slowBytes) : []) {
      if (!tooMuch()) break;
      this.remove(entry, nowMs);
      entry.entrant.cut();
    }
    this.fillSlots(nowMs);
    if (this.entries.size === 0 && nowMs > this.lastRetryMs + 6 * MAX_RETRY_MS) this.seniority.clear();
  }

  private fillSlots(nowMs: number): void {
    while (this.running.size < this.limits.slots && this.waiting.length > 0) {
      const entry = this.waiting.shift()!;
      entry.startedMs = nowMs;
      this.running.add(entry);
      this.seniority.delete(entry.entrant.key);
      entry.entrant.admit();
    }
  }

  /** Each is told to come back one request's worth of time after the one before. */
  private shed({ entrant, sinceMs }: Entry, nowMs: number): void {
    this.entries.delete(entrant.key);
    this.seniority.set(entrant.key, sinceMs);
    const nextMs = Math.max(this.lastRetryMs, nowMs + MIN_RETRY_MS) + this.serviceMs / this.limits.slots;
    this.lastRetryMs = nextMs - nowMs > MAX_RETRY_MS ? nowMs + MIN_RETRY_MS : nextMs;
    entrant.shed(Math.round(this.lastRetryMs - nowMs));
  }

  private remove(entry: Entry, nowMs: number): void {
    this.entries.delete(entry.entrant.key);
    if (this.running.has(entry)) this.freeSlot(entry, nowMs);
    else if (this.slow.delete(entry)) this.slowBytes -= entry.slowBytes;
    else this.waiting.splice(this.waiting.indexOf(entry), 1);
  }

  private freeSlot(entry: Entry, nowMs: number): void {
    this.running.delete(entry);
    this.serviceMs += (nowMs - entry.startedMs - this.serviceMs) / 16;
  }
}
