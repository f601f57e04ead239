import { type Runtime, systemRuntime } from "../../proto/runtime.ts";

const STEP_MS = 2;
const SLOTS = 256;

/**
 * Runs the short timers of thousands of players from one of the system's, which spares the collector an object for
 * each. `onStep` is called before and after each step's timers.
 */
export class WheelRuntime implements Runtime {
  readonly now = systemRuntime.now;
  readonly wallMs = systemRuntime.wallMs;
  readonly randomBytes = systemRuntime.randomBytes;
  private readonly slots: ((() => void) | undefined)[][] = Array.from({ length: SLOTS }, () => []);
  private readonly counts = new Int32Array(SLOTS);
  private nextStep = Math.ceil(this.now() / STEP_MS);
  private readonly timer: NodeJS.Timeout;

  constructor(onStep: () => void) {
    this.timer = setInterval(() => {
      onStep();
      this.turn();
      onStep();
    }, STEP_MS);
  }

  after(delayMs: number, call: () => void): () => void {
    const step = Math.max(this.nextStep, Math.ceil((this.now() + delayMs) / STEP_MS));
    if (step - this.nextStep >= SLOTS - 1) return systemRuntime.after(delayMs, call);
    const slot = this.slots[step % SLOTS]!;
    const index = this.counts[step % SLOTS]!++;
    slot[index] = call;
    return () => {
      if (step >= this.nextStep - 1) slot[index] = undefined;
    };
  }

  close(): void {
    clearInterval(this.timer);
  }

  private turn(): void {
    for (const lastStep = this.now() / STEP_MS; this.nextStep <= lastStep; ) {
      const at = this.nextStep++ % SLOTS;
      const slot = this.slots[at]!;
      for (let i = 0; i < this.counts[at]!; i++) {
        const call = slot[i];
        slot[i] = undefined;
        call?.();
      }
      this.counts[at] = 0;
    }
  }
}
