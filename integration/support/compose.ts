import { execFile } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { DockerComposeEnvironment, Wait } from "testcontainers";
import type { ConfigInput } from "../../platform/config.ts";
import { freePort, ROOT, waitFor } from "./processes.ts";
import { Samples } from "./samples.ts";

export const docker = async (...values: string[]): Promise<string> =>
  (await promisify(execFile)("docker", values, { maxBuffer: 1 << 26 })).stdout;

/** The project's own compose file, under a name and on ports of its own. */
export async function startCompose(config?: ConfigInput) {
  const folder = mkdtempSync(join(tmpdir(), "tickmesh-"));
  const [port, udp1, udp2] = await Promise.all([freePort(), freePort(), freePort()]);
  const settings = {
    TICKMESH_PORT: `${port}`,
    TICKMESH_UDP_PORT_1: `${udp1}`,
    TICKMESH_UDP_PORT_2: `${udp2}`,
    TICKMESH_IMAGE: "tickmesh:test",
  };
  if (config) writeFileSync(join(folder, "config.yaml"), JSON.stringify(config));
  const environment = await new DockerComposeEnvironment(ROOT, "docker-compose.yml")
    .withEnvironment({ ...settings, ...(config && { TICKMESH_CONFIG: join(folder, "config.yaml") }) })
    .withBuild()
    .withDefaultWaitStrategy(Wait.forHealthCheck())
    .withWaitStrategy("secrets-1", Wait.forOneShotStartup())
    .up();
  const idOf = (service: string): string => environment.getContainer(`${service}-1`).getId();
  const inspect = async (service: string) => JSON.parse(await docker("inspect", idOf(service)))[0];
  const untilHealthy = (service: string) =>
    waitFor(`${service} to be healthy`, async () => (await inspect(service)).State.Health.Status === "healthy", 60_000);
  const scrape = "exec 3<>/dev/tcp/127.0.0.1/7360 && printf 'GET /metrics HTTP/1.0\\r\\n\\r\\n' >&3 && cat <&3";
  return {
    url: `http://127.0.0.1:${port}`,
    idOf,
    inspect,
    untilHealthy,
    metrics: async (...services: string[]) =>
      Samples.parse(
        (await Promise.all(services.map((service) => docker("exec", idOf(service), "bash", "-c", scrape)))).join("\n"),
      ),
    redis: async (...values: string[]) =>
      (
        await docker(
          "exec",
          idOf("redis"),
          "sh",
          "-c",
          'REDISCLI_AUTH=$(cat /secrets/redis/password) exec redis-cli "$@"',
          "sh",
          ...values,
        )
      ).trim(),
    /** `docker kill`, `stop`, `pause` and so on. */
    command: (verb: string, service: string) => docker(verb, idOf(service)),
    async start(service: string) {
      await docker("start", idOf(service));
      await untilHealthy(service);
    },
    async stop() {
      await environment.down({ removeVolumes: true, timeout: 0 });
      rmSync(folder, { recursive: true });
    },
  };
}
