// Redis Cluster, Sentinel and a NATS cluster, each with TLS and credentials. Their nodes tell clients their own
// addresses, so each listens in its container on the port at which it is published.
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { GenericContainer, Wait } from "testcontainers";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { NATS_IMAGE, REDIS_IMAGE } from "../support/containers.ts";
import { Crowd, NO_FAULTS } from "../support/crowd.ts";
import { livePlayers, liveUntilEnded } from "../support/live.ts";
import { freePort, ProcessCluster, waitFor } from "../support/processes.ts";
import { expectOneWorld } from "../support/story.ts";

const folder = mkdtempSync(join(tmpdir(), "tickmesh-"));
afterAll(() => rmSync(folder, { recursive: true }));
const [certificate, key] = [join(folder, "cert.pem"), join(folder, "key.pem")];
const request =
  "req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=test -addext subjectAltName=IP:127.0.0.1,DNS:localhost";
execFileSync("openssl", [...request.split(" "), "-out", certificate, "-keyout", key], { stdio: "ignore" });

const threePorts = () => Promise.all([freePort(), freePort(), freePort()]);
const hosts = (ports) => ports.map((port) => `127.0.0.1:${port}`).join(",");

/** Runs several servers in one container, each noting its process id. */
async function startNodes(image, ports, commands, ready, times) {
  const script = commands
    .map((command, i) => `mkdir /tmp/${i} && cd /tmp/${i}; ${command} & echo $! > /tmp/${i}.pid`)
    .join("\n");
  const container = await new GenericContainer(image)
    .withCopyContentToContainer(
      [certificate, key].map((file, i) => ({ content: readFileSync(file), target: `/tmp/${i ? "key" : "cert"}.pem` })),
    )
    .withCommand(["sh", "-c", `${script}\nwait`])
    .withExposedPorts(...ports.map((port) => ({ container: port, host: port })))
    .withWaitStrategy(Wait.forLogMessage(ready, times))
    .start();
  onTestFinished(() => container.stop());
  const run = async (command) => (await container.exec(["sh", "-c", command])).output;
  return { run, kill: (i) => run(`kill -9 $(cat /tmp/${i}.pid)`) };
}

const redisTls = (port) =>
  `--port 0 --tls-port ${port} --tls-cert-file /tmp/cert.pem --tls-key-file /tmp/key.pem --tls-ca-cert-file /tmp/cert.pem --tls-auth-clients no --tls-replication yes`;
const redisNode = (port) =>
  `redis-server ${redisTls(port)} --requirepass secret --masterauth secret --save "" --repl-diskless-sync-delay 0`;
const redisCli = "redis-cli --tls --cacert /tmp/cert.pem -a secret --no-auth-warning";

async function startTickmesh(redis) {
  const ports = await threePorts();
  const routes = [0, 1, 2].map((i) => `nats://127.0.0.1:${6222 + i}`);
  const node = (port, i) =>
    `nats-server -p ${port} --client_advertise 127.0.0.1:${port} --auth token --tls --tlscert /tmp/cert.pem --tlskey /tmp/key.pem --cluster_name c --cluster ${routes[i]} --routes ${routes}`;
  const nats = await startNodes(NATS_IMAGE, ports, ports.map(node), /Server is ready/, 3);
  const urls = ports.map((port) => `tls://token@localhost:${port}`).join(",");
  const cluster = await ProcessCluster.start({ redis, nats: urls, env: { NODE_EXTRA_CA_CERTS: certificate } });
  onTestFinished(() => cluster.close());
  const crowd = await Crowd.start(cluster.url, 120);
  return { cluster, crowd, nats };
}

async function expectAllWell(cluster, crowd) {
  await crowd.untilPlaying();
  await Promise.all(crowd.players.filter(({ match }) => match.seat === 0).map((player) => player.rejoin()));
  const players = await livePlayers(cluster.url, { queue: "2v2", count: 4, endFrame: 90 });
  await liveUntilEnded(players);
  expectOneWorld(players);
  expect(await crowd.faults()).toEqual(NO_FAULTS);
  await crowd.swarm.close();
}

test("on a three-shard Redis Cluster, matches outlive a worker and two NATS nodes", async () => {
  const ports = await threePorts();
  const node = (port, i) =>
    `${redisNode(port)} --cluster-enabled yes --tls-cluster yes --cluster-port ${16_379 + i} --cluster-announce-ip 127.0.0.1`;
  const redis = await startNodes(REDIS_IMAGE, ports, ports.map(node), /Ready to accept/, 3);
  await redis.run(`${redisCli} --cluster create ${hosts(ports).replaceAll(",", " ")} --cluster-yes`);
  for (const port of ports)
    await waitFor("the cluster", async () =>
      (await redis.run(`${redisCli} -p ${port} cluster info`)).includes("cluster_state:ok"),
    );
  const { cluster, crowd, nats } = await startTickmesh(`rediss+cluster://:secret@${hosts(ports)}`);
  for (const port of ports) expect(await redis.run(`${redisCli} -p ${port} keys 'tickmesh:*'`)).toContain("tickmesh:");
  await Promise.all([nats.kill(0), nats.kill(1)]);
  await crowd.untilPlaying();
  expect(crowd.total("rewinds")).toBe(0);
  await cluster.all("worker")[0].program.stop();
  await crowd.untilPlaying();
  expect((await cluster.metrics("worker")).get("tickmesh_rooms")).toBe(12);
  await expectAllWell(cluster, crowd);
});

test("when Sentinel fails Redis over to a replica that lagged, no room moves and none loses a frame", async () => {
  const [primary, replica, sentinel] = await threePorts();
  const conf = [
    "requirepass watcher",
    `sentinel monitor main 127.0.0.1 ${primary} 1`,
    "sentinel auth-pass main secret",
    "sentinel down-after-milliseconds main 3000",
  ];
  const commands = [
    redisNode(primary),
    `${redisNode(replica)} --replicaof 127.0.0.1 ${primary}`,
    `printf '${conf.join("\\n")}\\n' > s.conf; sleep 1; redis-server s.conf --sentinel ${redisTls(sentinel)}`,
  ];
  const redis = await startNodes(REDIS_IMAGE, [primary, replica, sentinel], commands, /\+slave/, 1);
  const { cluster, crowd } = await startTickmesh(
    `rediss+sentinel://:secret@${hosts([sentinel])}/main?sentinelPassword=watcher`,
  );
  // The replica hears nothing of the primary's last second.
  await redis.run(
    `${redisCli} -p ${primary} config set requirepass changed; ${redisCli.replace("secret", "changed")} -p ${primary} client kill type replica; sleep 1`,
  );
  await redis.kill(0);
  await crowd.untilPlaying();
  expect(await redis.run(`${redisCli} -p ${replica} role`)).toMatch(/^master/);
  expect(crowd.players.map(({ match }) => match.owner.epoch)).toEqual(Array(120).fill(1));
  expect(crowd.total("rewinds") + crowd.total("resyncs")).toBe(0);
  await expectAllWell(cluster, crowd);
});
