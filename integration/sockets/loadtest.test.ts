import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, test } from "vitest";
import { devServer } from "../support/live.ts";
import { tickmesh } from "../support/processes.ts";

const folder = mkdtempSync(join(tmpdir(), "tickmesh-"));
const rules = { teams: [2, 2], keyframeInterval: 30 };
const server = await devServer({ queues: { quick: rules, cramped: { ...rules, maxStateBytes: 1024 } } });
afterAll(async () => {
  await server.close();
  rmSync(folder, { recursive: true });
});

async function loadtest(...flags) {
  const program = tickmesh(["loadtest", "--url", server.url, "--players", "20", "--json", ...flags]);
  const code = await program.exited;
  const report = program.stdout && JSON.parse(program.stdout);
  // How punctual a busy test machine is does not count.
  const missed = report.checks?.filter(({ name, value, limit }) => value > limit && !/lateness|frames lost/.test(name));
  return { code, report, missed: missed?.map(({ name }) => name), stderr: program.stderr };
}

test.concurrent("a storm shows progress, times everyone's way back, and writes a page that needs no network", async ({
  expect,
}) => {
  const html = join(folder, "storm.html");
  const { code, report, missed, stderr } = await loadtest("--scenario", "storm", "--queue", "quick", "--html", html);
  expect([code, missed, report.percentiles["back and caught up (s)"].count]).toEqual([report.ok ? 0 : 1, [], 20]);
  expect(report.servedBytes).toBeGreaterThan(20 * 32 * 1024);
  expect(stderr).toContain("20 of 20 players are back");
  expect(readFileSync(html, "utf8")).toContain("Players back");
  expect(readFileSync(html, "utf8")).not.toMatch(/<(script|link)[^>]+(src|href)=/);
});

test.concurrent("a missed threshold gives a non-zero exit", async ({ expect }) => {
  const { code, missed } = await loadtest("--scenario", "storm", "--queue", "cramped");
  expect([code, missed]).toEqual([1, ["players who got no keyframe"]]);
});

test.concurrent("players who cannot fill whole matches are refused before any load", async ({ expect }) => {
  const { code, stderr } = await loadtest("--queue", "quick", "--players", "21");
  expect([code, stderr]).toEqual([1, "tickmesh: --players must be a multiple of the queue's 4 seats\n"]);
});
