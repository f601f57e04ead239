/** Time and chance. Everything that needs either takes one of these, so a test can supply both. */
export interface Runtime {
  /** Monotonic milliseconds. */
  now(): number;
  /** Milliseconds since 1970. It can jump, so it never times a frame. */
  wallMs(): number;
  /** Returns a function that cancels the call. */
  after(delayMs: number, call: () => void): () => void;
  randomBytes(length: number): Uint8Array;
}

export const systemRuntime: Runtime = {
  now: () => performance.now(),
  wallMs: () => Date.now(),
  after(delayMs, call) {
    const timer = setTimeout(call, Math.max(0, Math.ceil(delayMs)));
    return () => clearTimeout(timer);
  },
  randomBytes: (length) => crypto.getRandomValues(new Uint8Array(length)),
};

export function randomUint32(runtime: Runtime): number {
  return runtime.randomBytes(4).reduce((sum, byte) => sum * 256 + byte, 0);
}

/** A number from 0 up to 1. */
export function randomShare(runtime: Runtime): number {
  return randomUint32(runtime) / 2 ** 32;
}

export function sleep(runtime: Runtime, delayMs: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const abort = (): void => {
      cancel();
      reject(signal?.reason);
    };
    const cancel = runtime.after(delayMs, () => {
      signal?.removeEventListener("abort", abort);
      resolve();
    });
    signal?.addEventListener("abort", abort, { once: true });
  });
}

/** Calls `call` at each interval until the returned function is called. */
export function every(runtime: Runtime, intervalMs: number, call: () => void): () => void {
  const run = (): void => {
    cancel = runtime.after(intervalMs, run);
    call();
  };
  let cancel = runtime.after(intervalMs, run);
  return () => cancel();
}
