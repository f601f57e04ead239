import { createSocket } from "node:dgram";
import { once } from "node:events";
import { networkInterfaces } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { afterEach, describe, expect, test, vi } from "vitest";
import { listenUdp, loadUdpDriver } from "./listen.ts";

const closers = [];
afterEach(() => {
  for (const close of closers.splice(0)) close();
});

async function client(type = "udp4") {
  const socket = createSocket({ type, recvBufferSize: 1 << 20 });
  const replies = [];
  socket.on("message", (packet, { address }) => replies.push({ packet, address }));
  await once(socket.bind(0, type === "udp4" ? "127.0.0.1" : "::1"), "listening");
  closers.push(() => socket.close());
  return { socket, replies };
}

// The machine's own driver, and the one for all other systems.
describe.each([...new Set([(await loadUdpDriver()).name, "dgram"])])("the %s driver", (name) => {
  async function serve(host, receiver = (bytes, start, end, source) => source.path().send(bytes.subarray(start, end))) {
    const driver = await loadUdpDriver(name);
    const sockets = await listenUdp(driver, { host, port: 0 }, { receive: receiver });
    const timer = setInterval(() => {
      for (const socket of sockets) socket.poll(1000);
      driver.flush();
    }, 2);
    closers.push(() => clearInterval(timer), ...sockets.map((socket) => () => socket.close()));
    return { driver, sockets, port: sockets[0].port };
  }

  test.each([
    ["udp4", "127.0.0.1"],
    ["udp6", "::1"],
  ])("carries more packets than a batch holds, of all sizes, over %s", async (type, host) => {
    const [{ port }, { socket, replies }] = [await serve(host), await client(type)];
    const packets = Array.from({ length: 101 }, (_, i) => Buffer.alloc(12 * i, i));
    for (const packet of packets) socket.send(packet, port, host);
    await vi.waitFor(() => expect(replies.map(({ packet }) => packet)).toEqual(packets), 5000);
  });

  test("tells senders apart, and shows an oversized packet as one", async () => {
    const seen = [];
    let first;
    const { port } = await serve("127.0.0.1", (_, start, end, source) => {
      first ??= source.path();
      seen.push([source.is(first), end - start > 1200]);
    });
    const [a, b] = [await client(), await client()];
    for (const [{ socket }, length] of [
      [a, 1],
      [b, 1200],
      [a, 9000],
    ])
      await new Promise((sent) => socket.send(Buffer.alloc(length), port, "127.0.0.1", sent));
    await vi.waitFor(
      () =>
        expect(seen).toEqual([
          [true, false],
          [false, false],
          [true, true],
        ]),
      5000,
    );
  });

  test("on a wildcard, has a socket for each of the machine's addresses, and answers from the one that was dialled", async () => {
    const { port, sockets } = await serve("::");
    const addresses = Object.values(networkInterfaces())
      .flat()
      .filter(({ scopeid }) => !scopeid);
    expect(sockets.map((socket) => socket.port)).toEqual(addresses.map(() => port));
    for (const [type, address] of [
      ["udp4", "127.0.0.1"],
      ["udp6", "::1"],
    ]) {
      const { socket, replies } = await client(type);
      socket.send("hello", port, address);
      await vi.waitFor(() => expect(replies).toMatchObject([{ address }]), 5000);
    }
  });

  test("a packet that cannot be sent holds up no other", async () => {
    const [{ driver, sockets }, { socket, replies }] = [await serve("127.0.0.1"), await client()];
    for (const port of [socket.address().port, 0, socket.address().port])
      sockets[0].pathTo("127.0.0.1", port).send(Uint8Array.of(1));
    await vi.waitFor(() => expect([replies.length, driver.unsent]).toEqual([2, 1]), 5000);
  });

  test("names a port that is in use", async () => {
    const { driver, port } = await serve("127.0.0.1");
    await expect(listenUdp(driver, { host: "127.0.0.1", port }, {})).rejects.toThrow(
      `Cannot listen for UDP on 127.0.0.1:${port}: the port is in use`,
    );
  });
});

test("a driver that is polled says when each packet came, and whether more wait", async () => {
  const [driver, { socket }, waits] = [await loadUdpDriver(), await client(), []];
  const server = await driver.bind("127.0.0.1", 0, {
    receive: (...given) => waits.push(performance.now() - (given[3].arrivedMs ?? performance.now())),
  });
  closers.push(() => server.close());
  const startMs = performance.now();
  for (const pauseMs of [100, 100, 0]) {
    await new Promise((sent) => socket.send("x", server.port, "127.0.0.1", sent));
    await sleep(pauseMs);
  }
  const polled = driver.name === "batched";
  expect([server.poll(2), server.poll(2)]).toEqual([polled, false]);
  await vi.waitFor(() => expect(waits).toHaveLength(3));
  expect([waits[0] - waits[1] > 95, waits[1] - waits[2] > 95]).toEqual([polled, polled]);
  expect(waits[0]).toBeLessThan(performance.now() - startMs + 1);
});
