// The rows of `traceconv top`, or of `traceconv diff`, for the whole profile. The search narrows them.
const ROWS_AT_ONCE = 100;

function columnsFor({ unit, total, columns, rows }) {
  const value = (key) => (row) => formatValue(row[key], unit);
  const shared = (key) => (row) => `${formatValue(row[key], unit)} (${percent(row[key], total)})`;
  const longest = (row) => (row.max_ns === null ? "" : formatValue(row.max_ns, "nanoseconds"));
  const figures =
    columns > 1
      ? [["delta", "Change of self", (row) => formatChange(row.delta, unit)], ["base", "Base", value("base")], ["new", "New", value("new")]]
      : [["self", "Self", shared("self")], ["total", "Total", shared("total")], ["count", "Count", (row) => NUMBERS.format(row.count)]];
  if (rows.some((row) => typeof row.max_ns === "number")) figures.push(["max_ns", "Longest", longest]);
  const names = [["name", "Name", (row) => cut(row.name, LONGEST_TOOLTIP_NAME)]];
  if (rows.some((row) => row.module)) names.push(["module", "Module", (row) => row.module]);
  return [...figures, ...names].map(([key, title, text], index) => ({ key, title, text, isName: index >= figures.length }));
}

function button(text, onClick) {
  const made = Object.assign(document.createElement("button"), { textContent: text });
  made.addEventListener("click", onClick);
  return made;
}

class FunctionTable {
  #limit = ROWS_AT_ONCE;
  #matches = () => true;

  // The rows come sorted by their first column. `choose` gets the name that was clicked.
  constructor(table, profile, choose) {
    Object.assign(this, { table, choose, rows: profile.rows, columns: columnsFor(profile) });
    const head = table.createTHead().insertRow();
    for (const column of this.columns) {
      column.cell = head.appendChild(document.createElement("th"));
      column.cell.className = column.key;
      column.cell.append(button(column.title, () => this.#sortBy(column)));
    }
    this.columns[0].cell.setAttribute("aria-sort", "descending");
    table.createTBody();
  }

  #sortBy({ key, isName, cell }) {
    const before = cell.getAttribute("aria-sort");
    const rises = before ? before === "descending" : isName;
    this.rows.sort((a, b) => ((a[key] > b[key]) - (a[key] < b[key])) * (rises ? 1 : -1));
    for (const column of this.columns) column.cell.removeAttribute("aria-sort");
    cell.setAttribute("aria-sort", rises ? "ascending" : "descending");
    this.#fill();
  }

  narrow(matches) {
    this.#matches = matches ?? (() => true);
    this.#limit = ROWS_AT_ONCE;
    this.#fill();
  }

  mark(name) {
    this.marked = name;
    for (const line of this.table.tBodies[0].rows) line.classList.toggle("marked", name !== undefined && line.functionName === name);
  }

  #fill() {
    const body = this.table.tBodies[0];
    const rows = this.rows.filter((row) => this.#matches(row.name));
    body.replaceChildren();
    for (const row of rows.slice(0, this.#limit)) {
      const line = Object.assign(body.insertRow(), { functionName: row.name });
      for (const { key, text } of this.columns) {
        const cell = Object.assign(line.insertCell(), { className: key });
        cell.append(key === "name" ? button(text(row), () => this.choose(row.name)) : text(row));
      }
    }
    this.mark(this.marked);
    if (rows.length <= this.#limit) return;
    const more = button(`Show more of ${NUMBERS.format(rows.length)}`, () => {
      this.#limit *= 4;
      this.#fill();
    });
    Object.assign(body.insertRow().insertCell(), { colSpan: this.columns.length, className: "name" }).append(more);
  }
}
