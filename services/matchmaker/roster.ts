import { LOAD_INTERVAL_MS, type WorkerLoad } from "../../platform/mail.ts";

const FORGET_MS = 4 * LOAD_INTERVAL_MS;

/** The workers that have lately told of their load. */
export class Roster {
  private readonly workers = new Map<string, WorkerLoad & { heardMs: number }>();

  hear(load: WorkerLoad, nowMs: number): void {
    this.workers.set(load.id, { ...load, heardMs: nowMs });
  }

  /** Leaves a worker out until it is heard again. */
  forget(id: string): void {
    this.workers.delete(id);
  }

  live(nowMs: number): WorkerLoad[] {
    for (const [id, { heardMs }] of this.workers) if (nowMs - heardMs > FORGET_MS) this.workers.delete(id);
    return [...this.workers.values()];
  }

  /** Picks the emptiest worker that has space, and counts the seats against it until its next report. */
  reserve(seats: number, nowMs: number): WorkerLoad | undefined {
    const [worker] = this.live(nowMs)
      .filter((load) => load.seats + seats <= load.capacity)
      .sort((a, b) => a.seats / a.capacity - b.seats / b.capacity);
    if (worker) worker.seats += seats;
    return worker;
  }
}
