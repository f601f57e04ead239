import { writeFile } from "node:fs/promises";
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
  const write = (text: string, flag: "a" | "w"): Promise<void> | undefined =>
    html === undefined
      ? undefined
      : writeFile(html, text, { flag }).catch((error) => {
          throw new StartError(`Cannot write the report: ${messageOf(error)}`);
        });
  // Before the run, so that a wrong path does not cost it.
  await write("", "a");
  const interrupt = new AbortController();
  process.once("SIGINT", () => interrupt.abort(new StartError("Interrupted")));
  const report = await runLoad({
    seconds: storm ? 10 : 20,
    stateBytes: storm ? 32 * 1024 : 1024,
    ...flags,
    signal: interrupt.signal,
    onProgress: (line) => console.error(line),
  });
  await write(asHtml(report), "w");
  process.exitCode = report.ok ? 0 : 1;
  console.log(json ? JSON.stringify(report) : asText(report));
}
