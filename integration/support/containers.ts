import { GenericContainer, type StartedTestContainer, Wait } from "testcontainers";

export const REDIS_IMAGE = process.env.REDIS_IMAGE ?? "redis:7-alpine";
export const NATS_IMAGE = process.env.NATS_IMAGE ?? "nats:2-alpine";

export interface Servers {
  readonly redis: string;
  readonly nats: string;
  readonly containers: { readonly redis: StartedTestContainer; readonly nats: StartedTestContainer };
  stop(): Promise<unknown>;
}

/** A real Redis and a real NATS, each with a password that needs escaping in a URL. */
export async function startServers(): Promise<Servers> {
  const password = "p@ss/word";
  const start = (image: string, command: string[], port: number, ready: RegExp) =>
    new GenericContainer(image)
      .withCommand(command)
      .withExposedPorts(port)
      .withWaitStrategy(Wait.forLogMessage(ready))
      .start();
  const [redis, nats] = await Promise.all([
    start(REDIS_IMAGE, ["redis-server", "--requirepass", password, "--save", ""], 6379, /Ready to accept/),
    start(NATS_IMAGE, ["nats-server", "--user", "tickmesh", "--pass", password], 4222, /Server is ready/),
  ]);
  const at = (container: StartedTestContainer): string =>
    `${encodeURIComponent(password)}@${container.getHost()}:${container.getFirstMappedPort()}`;
  return {
    redis: `redis://:${at(redis)}`,
    nats: `nats://tickmesh:${at(nats)}`,
    containers: { redis, nats },
    stop: () => Promise.all([redis.stop(), nats.stop()]),
  };
}
