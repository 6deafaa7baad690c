// Figures and names as people read them.
const UNIT_STEPS = new Map([
  ["nanoseconds", [[1e9, "s"], [1e6, "ms"], [1e3, "µs"], [1, "ns"]]],
  ["bytes", [[2 ** 30, "GiB"], [2 ** 20, "MiB"], [2 ** 10, "KiB"], [1, "B"]]],
]);
const NUMBERS = new Intl.NumberFormat("en-US", { maximumFractionDigits: 2 });
const LONGEST_TOOLTIP_NAME = 500;

function formatValue(value, unit) {
  const steps = UNIT_STEPS.get(unit) ?? [[1, unit === "count" ? "" : unit]];
  const [size, name] = steps.find(([step]) => Math.abs(value) >= step) ?? steps.at(-1);
  return `${NUMBERS.format(value / size)} ${name}`.trim();
}

const formatChange = (value, unit) => `${value > 0 ? "+" : ""}${formatValue(value, unit)}`;

// Only nothing is 0.00%.
function percent(part, whole) {
  const text = `${(whole ? (100 * part) / whole : 0).toFixed(2)}%`;
  return part > 0 && text === "0.00%" ? "<0.01%" : text;
}

const cut = (name, length) => (name.length > length ? `${name.slice(0, length).toWellFormed()}…` : name);

// Ever shorter spellings of a function's name. It loses its parameters, and then its packages, namespaces and types
// from the left, since the end tells most.
function* spellingsOf(name) {
  yield name;
  const starts = [];
  let end = 0;
  for (let nesting = 0; end < name.length; end++) {
    const letter = name[end];
    if (nesting === 0 && (letter === " " || (letter === "(" && end !== (starts.at(-1) ?? 0)))) break;
    if ("([<".includes(letter)) nesting++;
    else if (")]>".includes(letter)) nesting = Math.max(0, nesting - 1);
    else if (nesting === 0 && ("./!".includes(letter) || name.endsWith("::", end + 1))) starts.push(end + 1);
  }
  const rest = name[end] === "(" ? "(…)" : name.slice(end);
  yield name.slice(0, end) + rest;
  for (const start of starts) {
    const tail = name.slice(start, end);
    const isFileType = name[start - 1] === "." && /^(c|cc|cpp|h|hpp|js|mjs|ts|py|rb|rs|go|so|dll)\b/.test(tail);
    if (!tail || isFileType) return;
    yield `…${tail}${rest}`;
  }
}

function fitLabel(name, room, widthOf) {
  let shortest;
  for (shortest of spellingsOf(cut(name, 1000))) {
    if (shortest.length < room / 2 && widthOf(shortest) <= room) return shortest;
  }
  const label = shortest.slice(0, room / 3);
  return cut(shortest, Math.max(1, Math.floor((label.length * (room - 10)) / widthOf(label))));
}

// Text matches whatever its case; /pattern/ is a regular expression, and throws if it is a bad one.
function matcherFor(query) {
  if (/^\/.+\/$/s.test(query)) {
    const pattern = new RegExp(query.slice(1, -1));
    return (name) => pattern.test(name);
  }
  const text = query.toLowerCase();
  return (name) => name.toLowerCase().includes(text);
}

const exactQuery = (name) => `/^${name.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replace(/\n/g, "\\n").replace(/\r/g, "\\r")}$/`;
