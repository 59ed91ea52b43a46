// Reads a timeline with Chrome's trace engine, and prints each thread's slices as the engine understood them.
// Usage: node slices.mjs FOLDER-WITH-NODE-MODULES TIMELINE
import { pathToFileURL } from "node:url";

const [folder, timeline] = process.argv.slice(2);
const { analyzeTrace } =
  await import(pathToFileURL(`${folder}/node_modules/@paulirish/trace_engine/analyze-trace.mjs`));
const { data } = (await analyzeTrace(timeline)).parsedTrace;

for (const [pid, { threads }] of data.Renderer.processes) {
  for (const [tid, { name: thread, entries }] of threads) {
    for (const { ph, name, ts, dur, args } of entries) {
      const process = data.Meta.processNames.get(pid)?.args.name;
      if (ph === "X") console.log(JSON.stringify({ pid, process, tid, thread, name, ts, dur, args }));
    }
  }
}
