import { TickmeshError } from "../proto/errors.ts";
import { type Runtime, randomShare, sleep } from "../proto/runtime.ts";

/** The wait after `failures` earlier ones. The random part is what breaks up a crowd that failed together. */
export function backoffMs(runtime: Runtime, failures: number): number {
  return Math.min(300 * 2 ** failures, 10_000) * (1 + randomShare(runtime));
}

export interface RetryOptions {
  readonly signal?: AbortSignal | undefined;
  /** A failure that comes later than this after the first try is thrown. */
  readonly patienceMs: number;
}

/** Tries again after each retryable error, and never sooner than the server asked. */
export async function retry<Value>(
  runtime: Runtime,
  { signal, patienceMs }: RetryOptions,
  attempt: () => Promise<Value>,
): Promise<Value> {
  const giveUpMs = runtime.now() + patienceMs;
  for (let failures = 0; ; failures++) {
    try {
      return await attempt();
    } catch (error) {
      if (!(error instanceof TickmeshError && error.retryable) || runtime.now() >= giveUpMs) throw error;
      await sleep(runtime, Math.max(backoffMs(runtime, failures), error.retryAfterMs ?? 0), signal);
    }
  }
}
