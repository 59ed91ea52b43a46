// Draws the heat map, the comparison and the memory plot. Each is drawn at the width that it has on the screen,
// so its text keeps its size. page.js follows this file in the same script.
"use strict";
const byId = (id) => document.getElementById(id);
const heat = JSON.parse(byId("heat-data").textContent);
const comparedSets = JSON.parse(byId("compare-data")?.textContent ?? "[]");
const ledgerRows = [...document.querySelectorAll("#ledgers tbody tr")];
const groupNames = [...byId("group").options].slice(1).map((option) => option.text);
const count = (value) => value.toLocaleString("en-US");
const sum = (values) => values.reduce((a, b) => a + b, 0);
const largest = (values) => values.reduce((a, b) => Math.max(a, b), 0);
const COLOURS = 5;
const CHARACTER_WIDTH = 7;

function passesFilter(element) {
  const group = byId("group").value;
  return group === "" || element.dataset.groups.split(" ").includes(group);
}

function time(ns, digits) {
  const [scale, unit] = [[3600e9, "h"], [60e9, "min"], [1e9, "s"], [1e6, "ms"], [1e3, "us"]]
    .find(([size]) => ns >= size * (size > 1e9 ? 3 : 1)) ?? [1, "ns"];
  return `${Number((ns / scale).toPrecision(digits))} ${unit}`;
}

function size(bytes) {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), 4);
  return `${Number((bytes / 1024 ** power).toPrecision(4))} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

function draw(parent, name, attributes, text = "") {
  const element = document.createElementNS(parent.namespaceURI, name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  element.textContent = text;
  return parent.appendChild(element);
}

function swatch(colour) {
  return Object.assign(document.createElement("i"), { className: `swatch ${colour}` });
}

function timeStep(span, maxSteps) {
  const unit = [3600e9, 60e9].find((size) => span > 10 * size) ?? 1;
  const power = 10 ** Math.floor(Math.log10(span / unit / maxSteps));
  return unit * [1, 2, 5, 10, 20].map((factor) => factor * power).find((step) => span / unit / step <= maxSteps);
}

// Empties the chart, and draws its background and a time axis. The heat map and the memory plot share that axis.
function timeChart(chart) {
  const span = Math.max(Number(document.querySelector("main").dataset.span), heat.columns * heat.column_ns, 1);
  const [left, top, height] = [62, 20, 200];
  const width = Math.max(chart.clientWidth - left - 18, 100);
  const xOf = (ns) => left + (ns / span) * width;
  chart.replaceChildren();
  chart.setAttribute("height", top + height + 22);
  draw(chart, "rect", { class: "ground", x: left, y: top, width, height });
  for (let at = 0; at <= span; at += timeStep(span, Math.min(Math.floor(width / 55), 10)))
    draw(chart, "text", { x: xOf(at), y: top + height + 17, "text-anchor": "middle" }, at ? time(at, 4) : "0");
  return { left, top, width, height, xOf };
}

// Marks the time of the worst error or warning of each kind. Where marks are close, the worse finding gets the place.
function markFindings(chart, { left, top, width, height, xOf }) {
  const marks = [];
  for (const finding of document.querySelectorAll("article[data-time]:not([data-severity=note])")) {
    const x = xOf(Number(finding.dataset.time));
    if (!passesFilter(finding) || marks.some((mark) => mark.title === finding.dataset.title || Math.abs(mark.x - x) < 4)) continue;
    const link = draw(chart, "a", { class: "mark", href: `#${finding.id}`, "data-severity": finding.dataset.severity });
    draw(link, "title", {}, finding.querySelector("h3").textContent);
    draw(link, "line", { x1: x, x2: x, y1: top - 4, y2: top + height });
    const half = (finding.dataset.title.length * CHARACTER_WIDTH) / 2;
    const middle = Math.min(Math.max(x, left + half), left + width - half);
    const hasRoom = marks.every((mark) => !mark.half || Math.abs(mark.middle - middle) > mark.half + half + 6);
    if (hasRoom) draw(link, "text", { x: middle, y: top - 8, "text-anchor": "middle" }, finding.dataset.title);
    marks.push({ title: finding.dataset.title, x, middle, half: hasRoom ? half : 0 });
  }
}

// An octave is a power of two of latency. Octave 0 holds 0 to 15 ns.
const octaveLow = (octave) => (octave ? 2 ** (octave + 3) : 0);

// Returns the counts of the selected calls: a map from octave to an array with one count for each column.
function selectedRows(calls) {
  const group = byId("group").value;
  const rows = new Map();
  for (const layer of heat.layers) {
    if (group && !layer.groups.includes(Number(group))) continue;
    if (!calls.includes(layer.kind) && (layer.kind === "listeners" || !calls.includes(layer.ioctl))) continue;
    for (const [octave, first, ...counts] of layer.rows) {
      if (!rows.has(octave)) rows.set(octave, new Array(heat.columns).fill(0));
      counts.forEach((value, i) => (rows.get(octave)[first + i] += value));
    }
  }
  return rows;
}

function drawHeat() {
  const map = byId("map");
  const calls = byId("calls").value.split(" ");
  const rows = selectedRows(calls);
  // The axis covers all the application's calls, so that it does not move when the selection changes.
  const octaves = heat.layers.filter((layer) => layer.kind !== "listeners" || calls.includes("listeners"))
    .flatMap((layer) => layer.rows.map(([octave]) => octave));
  const frame = timeChart(map);
  const mayBeShared = byId("group").value !== "" && heat.layers.some((layer) => !layer.groups.length);
  byId("scale").textContent = rows.size ? "" : mayBeShared ? "No such calls were kept separately." : "No such calls.";
  map.toggleAttribute("data-empty", !octaves.length);
  if (!octaves.length) return;

  const lowest = octaves.reduce((a, b) => Math.min(a, b));
  const highest = largest(octaves);
  const cellHeight = frame.height / (highest + 1 - lowest);
  const yOf = (octave) => frame.top + (highest + 1 - octave) * cellHeight;
  for (let octave = lowest; octave <= highest + 1; octave += Math.ceil(18 / cellHeight))
    draw(map, "text", { x: frame.left - 6, y: yOf(octave) + 4, "text-anchor": "end" }, time(octaveLow(octave), 2));

  const maxCount = largest([...rows.values()].flat());
  for (const [octave, counts] of rows) {
    counts.forEach((value, column) => {
      if (!value) return;
      const cell = draw(map, "rect", {
        class: "cell", x: frame.xOf(column * heat.column_ns), y: yOf(octave + 1),
        width: frame.xOf(heat.column_ns) - frame.left, height: cellHeight,
        "fill-opacity": maxCount > 1 ? 0.2 + (0.8 * Math.log(value)) / Math.log(maxCount) : 1,
      });
      draw(cell, "title", {}, `${count(value)} took ${time(octaveLow(octave), 2)} to ${time(octaveLow(octave + 1), 2)}, ` +
        `and returned at ${time(column * heat.column_ns, 4)}`);
    });
  }
  markFindings(map, frame);
  if (rows.size)
    byId("scale").append("1", document.createElement("i"), `${count(maxCount)} in ${time(heat.column_ns, 3)}, on a log scale`);
}

// Shortens a name in the middle, since its end tells processes apart.
function clip(name, length) {
  const letters = [...name];
  const head = Math.floor((length - 1) / 2);
  return letters.length <= length ? name : `${letters.slice(0, head).join("")}…${letters.slice(head + 1 - length).join("")}`;
}

// Returns the bars that get a label. If the rows are too thin for all, the most important come first.
function labelledBars(bars, rowHeight, focus) {
  const labelled = [];
  const slowest = bars.reduce((a, b) => (b.total > a.total ? b : a));
  const flagged = bars.filter((bar) => bar.severity).sort((a, b) => a.group - b.group);
  const regular = bars.filter((_, row) => row % Math.ceil(rowHeight < 14 ? 40 / rowHeight : 1) === 0);
  for (const bar of [...bars.filter((other) => other.group === focus), ...flagged, slowest, ...regular])
    if (labelled.every((other) => Math.abs(other.row - bar.row) * rowHeight >= 14)) labelled.push(bar);
  return new Set(labelled);
}

// `focus` is the number of the group to emphasize, or null. The filter hides no bar, as one alone compares nothing.
function drawComparison(focus) {
  const chart = byId("bars");
  if (!chart) return;
  const set = comparedSets[byId("set").selectedIndex];
  const bars = set.bars
    .map((bar) => ({ ...bar, total: sum(bar.work_ns), name: bar.rank === null ? groupNames[bar.group] : `rank ${bar.rank}` }))
    .sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }))
    .map((bar, row) => ({ ...bar, row }));
  const parts = [...set.ioctls.map((name, i) => [name, `colour-${i}`]), ["other ioctls", "colour-rest"]];
  byId("legend").replaceChildren(...parts.filter((_, i) => bars.some((bar) => bar.work_ns[i])).map(([name, colour]) => {
    const entry = document.createElement("span");
    entry.append(swatch(colour), name);
    return entry;
  }));

  const [top, valueWidth] = [24, 58];
  const rowHeight = Math.min(22, 560 / bars.length);
  const barHeight = rowHeight > 4 ? rowHeight * 0.75 : Math.max(rowHeight, 1.5);
  const chartWidth = chart.clientWidth;
  const bottom = top + rowHeight * bars.length;
  const nameLength = Math.min(largest(bars.map((bar) => bar.name.length)), Math.floor((chartWidth * 0.32) / CHARACTER_WIDTH));
  const left = (nameLength + 3) * CHARACTER_WIDTH;
  const hasWaits = bars.some((bar) => bar.wait_ns);
  const waitLeft = left + (chartWidth - left) * (hasWaits ? 0.66 : 1);
  const workScale = Math.max(waitLeft - left - valueWidth, 1) / Math.max(largest(bars.map((bar) => bar.total)), 1);
  const waitScale = Math.max(chartWidth - waitLeft - valueWidth, 1) / Math.max(largest(bars.map((bar) => bar.wait_ns)), 1);
  const labelled = labelledBars(bars, rowHeight, focus);
  chart.replaceChildren();
  chart.setAttribute("height", bottom + 22);
  draw(chart, "text", { x: left, y: 13, class: "heading" }, "in the driver");
  if (hasWaits) draw(chart, "text", { x: waitLeft, y: 13, class: "heading" }, "waiting");
  byId("two-scales").hidden = !hasWaits;

  // Thin bars overlap, so the labelled ones are drawn last.
  for (const bar of [...bars.filter((other) => !labelled.has(other)), ...labelled]) {
    const y = top + bar.row * rowHeight;
    const row = draw(chart, "g", { class: bar.group === focus ? "bar focus" : "bar", "data-group": bar.group, "data-severity": bar.severity });
    const times = parts.flatMap(([name], i) => (bar.work_ns[i] ? [`${name}: ${time(bar.work_ns[i], 3)}`] : []));
    draw(row, "title", {}, [groupNames[bar.group], ...times, `waiting for the GPU: ${time(bar.wait_ns, 3)}`].join("\n"));
    draw(row, "rect", { class: "track", x: 0, y: y - (rowHeight - barHeight) / 2, width: chartWidth, height: rowHeight });
    let x = left;
    bar.work_ns.forEach((ns, i) => {
      if (ns) draw(row, "rect", { class: `work ${parts[i][1]}`, x, y, width: ns * workScale, height: barHeight });
      x += ns * workScale;
    });
    if (bar.wait_ns) draw(row, "rect", { class: "waiting", x: waitLeft, y, width: bar.wait_ns * waitScale, height: barHeight });
    if (!labelled.has(bar)) continue;
    const baseline = y + barHeight / 2 + 4;
    draw(row, "text", { class: "name", x: left - 6, y: baseline, "text-anchor": "end" }, `${bar.severity ? "! " : ""}${clip(bar.name, nameLength)}`);
    draw(row, "text", { class: "value", x: x + 5, y: baseline }, time(bar.total, 3));
    if (hasWaits) draw(row, "text", { class: "value", x: waitLeft + bar.wait_ns * waitScale + 5, y: baseline }, time(bar.wait_ns, 3));
  }
  if (bars.length < 3) return;
  const median = bars.map((bar) => bar.total).sort((a, b) => a - b)[(bars.length - 1) >> 1];
  const x = left + median * workScale;
  chart.prepend(draw(chart, "line", { class: "median", x1: x, x2: x, y1: top - 4, y2: bottom + 4 }));
  draw(chart, "text", { x, y: bottom + 17, "text-anchor": "middle" }, `median ${time(median, 3)}`);
}

function sayWhatIsPartial(rows) {
  const partial = rows.filter((row) => row.querySelector(".gap"));
  byId("partial").hidden = !partial.length;
  if (!partial.length) return;
  const reasons = new Set(partial.flatMap((row) => [...row.querySelectorAll(".gap")].map((gap) => gap.textContent)));
  const subject = partial.length > 1 ? `The ledgers of ${count(partial.length)} processes are` : `The ledger of ${partial[0].cells[0].textContent} is`;
  byId("partial").textContent = `${subject} partial: ${[...reasons].join("; ")}. A dashed line may differ from what its process really held.`;
}

// `focus` is the row of the line to emphasize, or null.
function drawMemory(focus) {
  const chart = byId("lines");
  if (!chart) return;
  const rows = ledgerRows.filter(passesFilter);
  const lines = rows.map((row) => ({ row, points: JSON.parse(row.dataset.points) }));
  const max = largest(lines.map(({ points }) => largest(points.map(([, , high]) => high))));
  const frame = timeChart(chart);
  sayWhatIsPartial(rows);
  chart.toggleAttribute("data-empty", !max);

  const step = 2 ** Math.ceil(Math.log2(Math.max(max, 5) / 5));
  const limit = Math.max(Math.ceil((max * 1.02) / step), 1) * step;
  const yOf = (bytes) => frame.top + frame.height * (1 - bytes / limit);
  for (let bytes = 0; bytes <= limit; bytes += step) {
    draw(chart, "line", { class: "grid", x1: frame.left, x2: frame.left + frame.width, y1: yOf(bytes), y2: yOf(bytes) });
    draw(chart, "text", { x: frame.left - 6, y: yOf(bytes) + 4, "text-anchor": "end" }, bytes ? size(bytes) : "0");
  }
  // The rows are in the order of importance, so the first is drawn last, and only the first few get a colour.
  for (const [index, { row, points }] of [...lines.entries()].reverse()) {
    const colour = index < COLOURS ? `colour-${index}` : "colour-rest";
    const xs = points.map(([ns]) => frame.xOf(ns));
    const highs = `M${xs[0]},${yOf(points[0][1])}${points.map(([, , high], i) => `H${xs[i]}V${yOf(high)}`).join("")}`;
    const lows = points.slice(0, -1).map(([, low], i) => `V${yOf(low)}H${xs[i]}`).reverse().join("");
    const line = draw(chart, "g", { class: `line ${colour}`, "data-row": row.id });
    line.classList.toggle("partial", row.querySelector(".gap") !== null);
    line.classList.toggle("faint", rows.includes(focus) && row !== focus);
    draw(line, "title", {}, `${row.cells[0].textContent}: peak ${row.cells[1].textContent}`);
    if (index < COLOURS) draw(line, "path", { class: "range", d: `${highs}${lows}Z` });
    draw(line, "path", { class: "level", d: highs });
    draw(line, "circle", { cx: xs.at(-1), cy: yOf(points.at(-1)[2]), r: 2.5 });
    row.querySelector(".swatch")?.remove();
    row.cells[0].prepend(swatch(colour));
  }
  markFindings(chart, frame);
}
