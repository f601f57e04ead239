import { access, constants, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { StartError } from "../../platform/start-error.ts";
import { messageOf } from "../../proto/errors.ts";
import { asHtml } from "./html.ts";
import { asText } from "./report.ts";
import { type LoadOptions, runLoad } from "./run.ts";

export interface LoadFlags extends Omit<LoadOptions, "seconds" | "stateBytes"> {
  readonly seconds?: number;
  readonly stateBytes?: number;
  readonly html?: string;
  readonly json?: boolean;
}

export async function loadtest({ html, json, ...flags }: LoadFlags): Promise<void> {
  const storm = flags.scenario === "storm";
  const cannotWrite = (error: unknown): never => {
    throw new StartError(`Cannot write the report: ${messageOf(error)}`);
  };
  // Before the run, so that a wrong path does not cost it.
  if (html !== undefined) await access(dirname(html), constants.W_OK).catch(cannotWrite);
  const interrupt = new AbortController();
  process.once("SIGINT", () => interrupt.abort(new StartError("Interrupted")));
  const report = await runLoad({
    seconds: storm ? 10 : 20,
    stateBytes: storm ? 32 * 1024 : 1024,
    ...flags,
    signal: interrupt.signal,
    onProgress: (line) => console.error(line),
  });
  process.exitCode = report.ok ? 0 : 1;
  console.log(json ? JSON.stringify(report) : asText(report));
  if (html !== undefined) await writeFile(html, asHtml(report)).catch(cannotWrite);
}
