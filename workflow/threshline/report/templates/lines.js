// The table of every line, a line's trials, and the moving cut. report/line_table.py makes the data.
// A name reaches the page only through `make`, as text: Tabulator would take a string from a formatter for markup.
const byId = (id) => document.getElementById(id);
const MOST_CHECKS = 8; // with a column of their own beside a line's trials

function make(tag, content = "", className = "") {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...[content].flat());
  return element;
}

function fill(table, headings, rows) {
  const row = (tag, cells) => make("tr", cells.map((cell, place) => make(tag, cell, place ? "n" : "")));
  table.replaceChildren(make("thead", row("th", headings)), make("tbody", rows.map((cells) => row("td", cells))));
  return table;
}

function fixed(value, decimals = 0) {
  const digits = { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
  return value == null ? "" : (value + 0).toLocaleString("en", digits).replace("-", "−");
}

function written({ kind, decimals }, value) {
  if (kind === "chance" && value !== null) return { 0: "<1%", 100: ">99%" }[value] ?? `${value}%`;
  return kind === "number" ? fixed(value, decimals) : value ?? "";
}

const unpack = (id) => unpacked(byId(id)).json();

// The table

const isKept = (list, id, cut) => list.place[id] !== null && list.place[id] <= cut;

function defineColumn(list, column, place) {
  const { kind, title, sign } = column, numeric = kind === "number" || kind === "chance";
  const widest = column.values.reduce((most, value) => Math.max(most, numeric ? Math.abs(value) : value.length), 0);
  const longest = numeric ? written(column, -widest).length : widest;
  const longestWord = Math.max(...title.split(" ").map((word) => word.length));
  const content = (value, row) => {
    if (kind === "line") return [make("button", value, "link"), list.check[row.id] ? make("small", " check") : ""];
    return kind === "decision" ? make("span", value) : written(column, value);
  };
  const tone = (value) => (kind !== "decision" ? "" : value === "keep" ? "tag good" : "tag");
  const definition = {
    field: `column${place}`,
    titleDownload: kind === "chance" ? `${title} (%)` : title,
    titleFormatter: () => make("button", title),
    formatter: (cell) => make("div", content(cell.getValue(), cell.getData()), tone(cell.getValue())),
    width: Math.max(Math.min(30 + 8.5 * longestWord, 160), Math.min(4.8 * title.length, 124), 24 + 7.5 * longest),
    headerFilter: kind !== "line" && "input",
    headerFilterParams: { elementAttributes: { "aria-label": `Filter on ${title}` } },
  };
  if (numeric) {
    return Object.assign(definition, {
      hozAlign: "right",
      headerHozAlign: "right",
      sorter: "number",
      sorterParams: { alignEmptyValues: "bottom" },
      headerSortStartingDir: sign > 0 ? "desc" : "asc",
      headerFilterPlaceholder: sign > 0 ? "≥" : "≤",
      headerFilterFunc: (limit, value) => value !== null && sign * value >= sign * parseFloat(limit.replace("−", "-")),
    });
  }
  if (kind === "line") {
    const room = byId("lines").clientWidth, forTheTag = list.check.includes(1) && room > 600 ? 56 : 24;
    const width = Math.min(definition.width + forTheTag, 280, 0.42 * room);
    Object.assign(definition, { width, frozen: true, variableHeight: true, cssClass: "name" });
  } else if (kind === "text") { // the last column takes what room is left, which may be none
    const width = Math.min(definition.width, 240, 0.55 * byId("lines").clientWidth);
    Object.assign(definition, { width, minWidth: width, variableHeight: true, cssClass: "words" });
  }
  return Object.assign(definition, {
    sorter: words.compare,
    headerFilterPlaceholder: "contains",
    accessorDownload: (text) => text.replace(/^(?=\s*[=+\-@])/, "'"), // or a spreadsheet would run it as a formula
  });
}

function buildTable(list) {
  const data = list.check.map((_, id) => ({ id }));
  list.columns.forEach(({ values }, place) => {
    const field = `column${place}`;
    for (const row of data) row[field] = values[row.id];
  });
  return new Tabulator(byId("lines"), {
    data,
    columns: list.columns.map((column, place) => defineColumn(list, column, place)),
    height: data.length > 12 ? "min(34rem, 75vh)" : false,
    layout: "fitDataStretch",
    rowFormatter: (row) => row.getElement().classList.toggle("kept", isKept(list, row.getIndex(), list.kept)),
    placeholder: "No line matches.",
    columnHeaderVertAlign: "bottom",
  });
}

// Several names may be given at once, with commas between. Case, spaces and punctuation do not count.
function wanted(list) {
  const plain = (text) => text.toLowerCase().replace(/[\s_.-]/g, "");
  const names = byId("search").value.split(",").map(plain).filter(Boolean), cut = Number(byId("slider").value);
  const [lines] = list.columns, families = list.columns.find(({ title }) => title === "Family");
  list.searched ??= lines.values.map((line, id) => plain(`${line},${families?.values[id] ?? ""}`));
  const shown = {
    all: () => true,
    kept: (id) => isKept(list, id, list.kept),
    discarded: (id) => list.place[id] > list.kept,
    moved: (id) => isKept(list, id, cut),
    checks: (id) => list.check[id],
  }[byId("show").value];
  return ({ id }) => Boolean(shown(id)) && (!names.length || names.some((name) => list.searched[id].includes(name)));
}

// One line

function trialsOf(trait, list, id) {
  const own = new Map(), checks = new Map(), number = (value) => fixed(value, trait.decimals);
  trait.line.forEach((line, row) => line === id && own.set(trait.trial[row], row));
  trait.line.forEach((line, row) => {
    if (!list.check[line] || !own.has(trait.trial[row])) return;
    checks.set(line, (checks.get(line) ?? new Map()).set(trait.trial[row], trait.value[row]));
  });
  if (!own.size) return trait.trials.length ? [make("p", "It has no score of its own.", "caption")] : [];
  const named = [...checks].filter(([line]) => line !== id).sort(([, a], [, b]) => b.size - a.size).slice(0, MOST_CHECKS);
  const rows = [...own].map(([trial, row]) => {
    const values = [...checks.values()].map((check) => check.get(trial)).filter((value) => value != null);
    const mean = values.length ? values.reduce((sum, value) => sum + value) / values.length : null;
    const verdict = trait.verdicts[trial].replace(/^informative$/, "");
    return [
      [trait.trials[trial], make("small", verdict && ` ${verdict}`)],
      make("b", number(trait.value[row])),
      ...(checks.size ? [number(mean)] : []),
      number(trait.means[trial]),
      fixed(trait.plots[row]),
      ...named.map(([, check]) => number(check.get(trial))),
    ];
  });
  const headings = ["Trial", "This line", ...(checks.size ? ["Checks there"] : []), "All lines there", "Plots"];
  headings.push(...named.map(([line]) => list.columns[0].values[line]));
  return [make("div", fill(make("table"), headings, rows), "scroll")];
}

function facts(columns, id) {
  const known = columns.filter((column) => written(column, column.values[id]));
  return make("p", known.map((column) => make("span", [`${column.title} `, make("b", written(column, column.values[id]))])), "facts");
}

function openLine(list, traits, id) {
  byId("line-name").textContent = list.columns[0].values[id];
  byId("line").lastElementChild.replaceChildren(
    facts(list.columns.slice(1).filter((column) => !column.of_trait), id),
    ...traits.flatMap((trait) => [
      make("h3", [`${trait.name} `, make("span", `${trait.better} is better`, "aside")]),
      facts(trait.numbers, id),
      ...trialsOf(trait, list, id),
    ]),
  );
  if (byId("line").querySelector("table")) {
    const values = traits[0].adjusted ? "adjusted for the field" : "plain means of plots";
    byId("line").lastElementChild.append(make("p", `Values in a trial are ${values}.`, "caption"));
  }
  byId("line").showModal();
}

// The cut

function drawCut(list) {
  for (const element of document.querySelectorAll(".deciding")) element.hidden = !list.cut.length;
  if (!list.cut.length) return;
  const most = list.cut[0][1].length - 1, step = Math.ceil(most / 400), points = [];
  for (let kept = 1; kept < list.lost.length; kept += step) {
    points.push(`${along(list, kept)},${100 - (100 * list.lost[kept]) / (list.lost[0] || 1)}`);
  }
  byId("lost").setAttribute("points", points.join(" "));
  byId("about-curve").textContent = points.length ? `Good lines lost, from ${fixed(list.lost[1])} down to 0` : "";
  byId("most").textContent = `all ${fixed(most)}`;
  byId("slider").max = byId("number").max = most;
  mark("today", list, list.kept);
  const label = byId("today-label"), left = along(list, list.kept);
  label.textContent = `today: ${fixed(list.kept)}`;
  label.style.left = `${left}%`;
  label.classList.toggle("before", left > 50);
  byId("number").value = moveCut(list, list.kept);
}

const along = (list, kept) => (100 * Math.max(kept - 1, 0)) / Math.max(list.cut[0][1].length - 2, 1);
const mark = (id, list, kept) => ["x1", "x2"].forEach((end) => byId(id).setAttribute(end, along(list, kept)));

// Returns the number that is kept, which the slider holds within its range.
function moveCut(list, number) {
  byId("slider").value = number;
  const kept = Number(byId("slider").value);
  mark("moved", list, kept);
  const rows = list.cut.map(([title, texts]) => [title, texts[list.kept], make("b", texts[kept])]);
  fill(byId("outcome"), ["Expected", "Today's cut", "Your cut"], rows);
  return kept;
}

async function start() {
  if (!byId("lists")) return;
  const lists = await unpack("lists");
  let list, table, trials;
  const filter = () => table.setFilter(wanted(list));
  const showList = () => {
    list = lists[byId("list").selectedIndex];
    drawCut(list);
    byId("only-checks").hidden = !list.check.includes(1);
    table?.destroy();
    table = buildTable(list);
    table.on("tableBuilt", () => (byId("search").value || byId("show").selectedIndex) && filter());
    table.on("dataFiltered", (_, rows) => (byId("shown").value = `${fixed(rows.length)} of ${fixed(list.check.length)} rows`));
    table.on("rowClick", async (_, row) => {
      trials ??= unpack("trials");
      openLine(list, (await trials)[lists.indexOf(list)], row.getIndex());
    });
  };
  const move = (number) => {
    const kept = moveCut(list, number);
    if (byId("show").value === "moved") filter();
    return kept;
  };
  byId("list").onchange = showList;
  byId("search").oninput = byId("show").onchange = filter;
  byId("search").onpaste = (event) => { // a column of names from a spreadsheet
    event.preventDefault();
    event.target.setRangeText(event.clipboardData.getData("text").trim().replace(/[\r\n\t]+/g, ", "));
    event.target.selectionStart = event.target.selectionEnd;
    filter();
  };
  byId("slider").oninput = ({ target }) => (byId("number").value = move(target.value));
  byId("number").oninput = ({ target }) => target.value && move(target.value);
  byId("reset").onclick = () => (byId("number").value = move(list.kept));
  byId("save").onclick = () => table.download("csv", "lines.csv", { bom: true });
  byId("line").onclick = ({ target }) => target === byId("line") && target.close();
  showList();
}

// The plain table of the kept lines comes back if this browser cannot show the other.
document.documentElement.classList.add("scripted");
addEventListener("DOMContentLoaded", () => start().catch((error) => {
  document.documentElement.classList.remove("scripted");
  throw error;
}));
