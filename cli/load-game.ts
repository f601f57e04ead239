import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { StartError } from "../platform/start-error.ts";
import { messageOf } from "../proto/errors.ts";
import * as sim from "../sim/index.ts";

/** Loads a JavaScript or TypeScript module whose default export is a game. */
export async function loadGame(file: string): Promise<sim.Game> {
  if (!existsSync(file)) throw new StartError(`There is no game module at ${file}`);
  const { createJiti } = await import("jiti");
  try {
    const jiti = createJiti(import.meta.url, { fsCache: false, virtualModules: { "tickmesh/sim": sim } });
    return sim.defineGame(await jiti.import<sim.Game>(resolve(file), { default: true }));
  } catch (error) {
    throw new StartError(`Cannot load ${file}: ${messageOf(error).replace(/\s*\n\s*/g, " ")}`);
  }
}
