// Sorts, filters and shortens the lists, and follows the links from the findings to their evidence.
const MAX_ROWS = 24;
const MAX_FIGURES = 9;
const MAX_ROWS_BY_ID = { ledgers: 8, slowest: 8 };
const MORE_ITEMS = 500;

// What the link that was followed last points to: rows or figures, a bar of the comparison, or a line of the plot.
let linked = { items: [], group: null, line: null };

const lists = [...document.querySelectorAll(".list")].map((element) => {
  const table = element.querySelector(".sortable");
  const footer = Object.assign(element.appendChild(document.createElement("p")), { className: "footer dim" });
  const limit = MAX_ROWS_BY_ID[element.id] ?? (table ? MAX_ROWS : MAX_FIGURES);
  const items = [...element.querySelectorAll("[data-groups]")];
  return { element, table, footer, items, limit };
});

// In a narrow window, a row takes several lines, and each value needs its title beside it.
function addTitles(table, row) {
  for (const cell of row.cells) cell.dataset.title = cell.textContent.trim() && table.rows[0].cells[cell.cellIndex].textContent;
}

function showList(list) {
  const matching = list.items.filter(passesFilter);
  const isSorted = Boolean(list.table?.querySelector("th[aria-sort]"));
  const isMinor = (item) => !isSorted && item.hasAttribute("data-minor");
  const first = [...matching.filter((item) => !isMinor(item)), ...matching.filter(isMinor)].slice(0, list.limit);
  const shown = new Set([...first, ...matching.filter((item) => linked.items.includes(item))]);
  for (const item of list.items) {
    if (item.hidden === shown.has(item)) item.hidden = !item.hidden;
  }
  if (list.table) {
    list.table.hidden = !matching.length;
    shown.forEach((row) => addTitles(list.table, row));
  }
  list.footer.textContent = matching.length ? "" : "None.";
  if (shown.size === matching.length) return;
  const more = document.createElement("button");
  more.textContent = matching.length <= list.limit + MORE_ITEMS ? "Show all" : "Show more";
  more.addEventListener("click", () => {
    list.limit += MORE_ITEMS;
    showList(list);
  });
  list.footer.append(`${count(shown.size)} of ${count(matching.length)} are shown. `, more);
}

function sortBy(header) {
  const list = lists.find(({ table }) => table?.contains(header));
  const numeric = header.classList.contains("n");
  const was = header.getAttribute("aria-sort");
  const sign = (was ? was === "ascending" : numeric) ? -1 : 1;
  const order = numeric ? (a, b) => a - b : new Intl.Collator("en", { numeric: true }).compare;
  const key = (cell) => (numeric ? Number(cell.dataset.value) : cell.textContent);
  for (const other of header.parentNode.cells) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", sign < 0 ? "descending" : "ascending");
  list.items = list.items.map((row) => [key(row.cells[header.cellIndex]), row]).sort(([a], [b]) => sign * order(a, b)).map(([, row]) => row);
  list.table.tBodies[0].replaceChildren();
  for (const row of list.items) list.table.tBodies[0].append(row);
  showList(list);
}

const focusedGroup = () => linked.group ?? (byId("group").value === "" ? null : Number(byId("group").value));

function drawCharts() {
  drawComparison(focusedGroup());
  drawHeat();
  drawMemory(linked.line);
}

function update(link = {}) {
  linked.items.forEach((item) => item.classList.remove("linked"));
  linked = { items: [], group: null, line: null, ...link };
  linked.items.forEach((item) => item.classList.add("linked"));
  const group = focusedGroup();
  const set = comparedSets.findIndex(({ bars }) => bars.some((bar) => bar.group === group));
  if (set >= 0) byId("set").selectedIndex = set;
  lists.forEach(showList);
  drawCharts();
}

// Makes a link's target visible, whether the filter, a folded part or a shortened list hides it.
function reveal(target, { group, line } = {}) {
  for (let fold = target.closest("details"); fold; fold = fold.parentNode.closest("details")) fold.open = true;
  const item = line ? byId(line) : target.matches("main [data-groups]") ? target : null;
  if (!item && !group) return;
  // A line can be too small to see beside the others, so a link to one always sets the filter.
  if (item && (line || !passesFilter(item))) byId("group").value = item.dataset.groups.split(" ")[0];
  const items = item ? [item, ...document.querySelectorAll(`[data-with="${item.id}"]`)] : [];
  update({ items, group: group ? Number(group) : null, line: line ? item : null });
}

function followHash() {
  const target = byId(location.hash.slice(1));
  if (!target) return;
  reveal(target);
  target.scrollIntoView();
}

function onClick({ target }) {
  const link = target.closest("a[href^='#']");
  const header = target.closest(".sortable th");
  const bar = target.closest("#bars .bar");
  if (link) reveal(byId(link.getAttribute("href").slice(1)), link.dataset);
  if (header) sortBy(header);
  if (!bar) return;
  byId("group").value = byId("group").value === bar.dataset.group ? "" : bar.dataset.group;
  const top = byId("bars").getBoundingClientRect().top;
  update();
  scrollBy(0, byId("bars").getBoundingClientRect().top - top);
}

function addSectionLinks() {
  const sections = [...document.querySelectorAll("section[id] > h2")].map((heading) => [heading.parentNode.id, heading.textContent]);
  if (document.querySelector("#findings article")) sections.unshift(["findings", "Findings"]);
  for (const [id, textContent] of sections)
    byId("sections").append(Object.assign(document.createElement("a"), { href: `#${id}`, textContent }));
}

try {
  const ioctls = heat.layers.filter((layer) => layer.kind !== "listeners").map((layer) => layer.ioctl);
  for (const ioctl of [...new Set(ioctls)].sort()) byId("calls").add(new Option(ioctl));
  addSectionLinks();
  sortBy(document.querySelector("#slowest th.n"));
  lists.forEach(showList);
} finally {
  document.body.classList.add("ready");
}
update();
followHash();
document.addEventListener("click", onClick);
addEventListener("hashchange", followHash);
addEventListener("resize", drawCharts);
byId("group").addEventListener("change", () => update());
byId("calls").addEventListener("change", drawHeat);
byId("set")?.addEventListener("change", () => drawComparison(focusedGroup()));
