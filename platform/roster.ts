import { LOAD_INTERVAL_MS, type WorkerLoad } from "./mail.ts";

/** One report may be lost or late. */
const FORGET_MS = 2.5 * LOAD_INTERVAL_MS;

/** The workers that have lately told of their load. */
export class Roster {
  private readonly workers = new Map<string, WorkerLoad & { heardMs: number }>();

  hear(load: WorkerLoad, nowMs: number): void {
    this.workers.set(load.id, { ...load, heardMs: nowMs });
  }

  live(nowMs: number): WorkerLoad[] {
    for (const [id, { heardMs }] of this.workers) if (nowMs - heardMs > FORGET_MS) this.workers.delete(id);
    return [...this.workers.values()];
  }

  /** Picks the emptiest worker that has space, and counts the seats against it until its next report. */
  reserve(seats: number, nowMs: number, except?: string): WorkerLoad | undefined {
    const [worker] = this.live(nowMs)
      .filter((load) => load.id !== except && load.seats + seats <= load.capacity)
      .sort((a, b) => a.seats / a.capacity - b.seats / b.capacity);
    if (worker) worker.seats += seats;
    return worker;
  }

  /** The same for a new match, which must leave space for the loss of any one worker, where there are several. */
  reserveNew(seats: number, nowMs: number): WorkerLoad | undefined {
    const live = this.live(nowMs);
    const capacities = live.map(({ capacity }) => capacity).filter((capacity) => capacity > 0);
    const spared = capacities.length > 1 ? Math.max(...capacities) : 0;
    const free = live.reduce((sum, load) => sum + load.capacity - load.seats, 0);
    return free - seats >= spared ? this.reserve(seats, nowMs) : undefined;
  }
}
