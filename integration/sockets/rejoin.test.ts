import { afterAll } from "vitest";
import { rejoinContract, rejoinQueues } from "../rejoin.suite.ts";
import { devServer } from "../support/live.ts";

const server = await devServer({ queues: rejoinQueues });
afterAll(server.close);

rejoinContract(() => server.url);
