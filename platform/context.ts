import type { Logger } from "pino";
import type { Registry } from "prom-client";
import type { Runtime } from "../proto/runtime.ts";

export type { Logger };

/** What every service is given. */
export interface Context {
  readonly runtime: Runtime;
  readonly log: Logger;
  readonly metrics: Registry;
}
