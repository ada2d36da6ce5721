// A heading sorts its column, and again in reverse. Numbers come before words, and NA last, either way.
const words = new Intl.Collator("en", { numeric: true });
const NUMBER = 0, WORD = 1, MISSING = 2;

function key(cell) {
  if ("v" in cell.dataset) return [NUMBER, Number(cell.dataset.v.replace("inf", "Infinity"))];
  return [cell.classList.contains("na") || !cell.textContent ? MISSING : WORD, cell.textContent];
}

document.addEventListener("click", (event) => {
  const heading = event.target.closest("th");
  if (!heading?.querySelector("button")) return;
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const body = heading.closest("table").tBodies[0];
  const rows = Array.from(body.rows, (row) => [...key(row.cells[heading.cellIndex]), row]);
  rows.sort(([kind, a], [other, b]) => kind - other || sign * (kind === NUMBER ? a - b : words.compare(a, b)));
  body.append(...rows.map((entry) => entry[2]));
});
