import { TickmeshError } from "../../proto/errors.ts";

/** Text messages, delivered at most once and never before `publish` returns. */
export interface Bus {
  publish(subject: string, message: string): void;
  /** What the handler returns answers a request. Returns a function that unsubscribes. */
  subscribe(subject: string, handler: (message: string) => string | undefined): () => void;
  /** Throws `unavailable` if nobody listens, or nobody answers in time. */
  request(subject: string, message: string, timeoutMs: number): Promise<string>;
  readonly connected: boolean;
  close(): Promise<void>;
}

export const noAnswer = (): TickmeshError => new TickmeshError("unavailable", "A worker did not answer; try again");
