import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { headline, notesOf, type Report, tablesOf } from "./report.ts";

const asset = (path: string): string =>
  readFileSync(createRequire(import.meta.url).resolve(`uplot/dist/${path}`), "utf8");
const escaped = (text: string): string => text.replace(/[&<>"]/g, (char) => `&#${char.charCodeAt(0)};`);

const STYLE = `
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2430; max-width: 1100px; margin: 2rem auto; padding: 0 1rem }
h1 { font-size: 1.3rem } .missed { color: #c22 }
section { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(100%, 460px), 1fr)); gap: 1.5rem 2.5rem; align-items: start }
section > * { min-width: 0 }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
td { padding: .2rem .5rem; border-bottom: 1px solid #e2e6ec; text-align: right } td:first-child { text-align: left }
tr:first-child { color: #667 }`;

const DRAW = `
const boxes = plots.map(() => document.getElementById("plots").appendChild(document.createElement("div")));
plots.forEach(({ title, stroke, values }, i) => {
  const size = () => ({ width: boxes[i].clientWidth, height: 220 });
  const scales = { x: { time: false }, y: { range: (_, min, max) => [0, 1.05 * max || 1] } };
  const series = [{ label: "Seconds" }, { label: "Value", stroke, fill: stroke + "22", width: 2, points: { show: false } }];
  const plot = new uPlot({ title, ...size(), scales, series }, [seconds, values], boxes[i]);
  addEventListener("resize", () => plot.setSize(size()));
});`;

/** One file that needs no network. */
export function asHtml(report: Report): string {
  const { timeline } = report;
  const plots = [
    {
      title: report.scenario === "storm" ? "Players back" : "Players connected",
      stroke: "#1a7f4b",
      values: timeline.map((s) => s.playing),
    },
    { title: "Tick lateness, p99 (ms)", stroke: "#b3541e", values: timeline.map((s) => s.latenessP99Ms) },
    { title: "Served by the gateway so far (MB)", stroke: "#2457c5", values: timeline.map((s) => s.servedBytes / 1e6) },
    { title: "Requests shed so far", stroke: "#a12a6b", values: timeline.map((s) => s.shed) },
    { title: "Generator busy (%)", stroke: "#556070", values: timeline.map((s) => Math.round(100 * s.busy)) },
  ];
  const row = (cells: string[]): string =>
    `<tr${cells.includes("MISSED") ? ' class="missed"' : ""}>${cells.map((cell) => `<td>${escaped(cell)}</td>`).join("")}</tr>`;
  return `<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>Tickmesh load test</title>
<style>${asset("uPlot.min.css")}${STYLE}</style>
<h1${report.ok ? "" : ' class="missed"'}>${escaped(headline(report))}</h1>
<section>${tablesOf(report)
    .map((rows) => `<table>${rows.map(row).join("")}</table>`)
    .join("")}</section>
${notesOf(report)
  .map((note) => `<p>${escaped(note)}</p>`)
  .join("")}
<section id="plots"></section>
<script>${asset("uPlot.iife.min.js")}</script>
<script>const seconds = ${JSON.stringify(timeline.map((s) => s.seconds))}, plots = ${JSON.stringify(plots)};${DRAW}</script>
</html>
`;
}
