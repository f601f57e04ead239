import { afterAll, describe } from "vitest";
import { systemRuntime } from "../proto/runtime.ts";
import { busContract, storeContract } from "./adapters.suite.ts";
import { MemoryBus } from "./bus/memory.ts";
import { MemoryStore } from "./store/memory.ts";

const store = new MemoryStore(systemRuntime);
afterAll(() => store.close());

describe("the in-memory store", () => storeContract(() => store));
describe("the in-memory bus", () => busContract(() => new MemoryBus(systemRuntime)));
