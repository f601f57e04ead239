import { type Runtime, sleep } from "../../proto/runtime.ts";
import { type Bus, noAnswer } from "./bus.ts";

type Handler = (message: string) => string | undefined;

export class MemoryBus implements Bus {
  readonly connected = true;
  private readonly handlers = new Map<string, Set<Handler>>();
  private readonly runtime: Runtime;

  constructor(runtime: Runtime) {
    this.runtime = runtime;
  }

  publish(subject: string, message: string): void {
    queueMicrotask(() => this.deliver(subject, message));
  }

  subscribe(subject: string, handler: Handler): () => void {
    const handlers = this.handlers.get(subject) ?? new Set();
    this.handlers.set(subject, handlers.add(handler));
    return () => {
      if (handlers.delete(handler) && handlers.size === 0) this.handlers.delete(subject);
    };
  }

  async request(subject: string, message: string, timeoutMs: number): Promise<string> {
    await undefined;
    const answer = this.deliver(subject, message).find((reply) => reply !== undefined);
    if (answer !== undefined) return answer;
    if (this.handlers.has(subject)) await sleep(this.runtime, timeoutMs);
    throw noAnswer();
  }

  async close(): Promise<void> {
    this.handlers.clear();
  }

  private deliver(subject: string, message: string): (string | undefined)[] {
    return [...(this.handlers.get(subject) ?? [])].map((handler) => handler(message));
  }
}
