// Joins the graph, the table, the search and the address. Names come from a trace, so they only ever become text.
const element = (id) => document.getElementById(id);
const profile = JSON.parse(element("profile").textContent);
const isDiff = profile.columns > 1;
const nameOf = (frame) => (frame.parent ? profile.names[frame.name] : "all");
const trees = {};
const view = { tree: undefined, zoom: undefined, column: 0, flipped: false, search: undefined, selected: undefined, hovered: undefined };
const graph = new Graph(element("scroller"), view, nameOf);
const table = new FunctionTable(element("table"), profile, chooseFunction);
const searchBox = element("search");
const TOGGLES = ["leaves", "flip", "base", "no-table"];
let stacks;
let pointer; // Where a mouse is over the graph.
let steps; // The matches that have been stepped to.

// What a reload or Back must keep is in the address, and the page follows it.
const address = () => new URLSearchParams(location.hash.slice(1));

function go(changes, how = "pushState") {
  const parts = address();
  for (const [key, value] of Object.entries(changes)) value ? parts.set(key, value) : parts.delete(key);
  if (`${parts}` !== `${address()}`) history[how](null, "", `#${parts}`);
  followAddress();
}

function followAddress() {
  const parts = address();
  for (const id of TOGGLES) element(id).setAttribute("aria-pressed", parts.has(id) !== (id === "no-table"));
  element("functions").hidden = parts.has("no-table");
  const tree = parts.has("leaves") ? (trees.leaves ??= new LeavesFirst(stacks)) : (trees.roots ??= new RootsFirst(stacks));
  const next = { tree, zoom: tree.frameAt(parts.get("zoom")), flipped: parts.has("flip"), column: isDiff && !parts.has("base") ? 1 : 0 };
  const hasMoved = Object.keys(next).some((key) => view[key] !== next[key]);
  if (tree !== view.tree) view.selected = undefined;
  Object.assign(view, next);
  search(parts.get("search") ?? "");
  hasMoved ? graph.showZoom() : graph.draw();
  showFigures();
  showDetails();
  showTooltip();
}

function search(query) {
  steps = undefined;
  if (query === view.query) return;
  view.query = searchBox.value = query;
  view.search = view.searchError = undefined;
  try {
    const matches = query ? matcherFor(query) : undefined;
    const isWanted = matches && Uint8Array.from(profile.names, (name) => matches(name));
    if (matches) view.search = { isWanted, ...stacks.levelsOf(isWanted) };
    table.narrow(matches);
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    view.searchError = `Not a valid pattern: ${error.message.split(": ").at(-1)}`;
    table.narrow(undefined);
  }
}

function showFigures() {
  const { tree, zoom, column } = view;
  const value = (frame, of = column) => formatValue(frame.totals[of], profile.unit);
  const whole = isDiff ? `${value(tree.root, 0)} → ${value(tree.root, 1)}` : value(tree.root);
  element("total").textContent = zoom.parent ? `${value(zoom)} of ${value(tree.root)}` : whole;
  element("reset").disabled = !zoom.parent;

  const matched = view.search ? tree.matched(zoom, column, view.search) : 0;
  const share = view.search ? `${percent(matched, zoom.totals[column])} match` : "";
  element("matches").textContent = view.searchError ?? (view.search && !matched ? "No match" : share);
  element("previous").disabled = element("next").disabled = !matched;
  searchBox.setAttribute("aria-invalid", Boolean(view.searchError));

  const [pixel, values] = [1 / graph.scale, stacks.values[column]];
  const narrow = tree.sum(zoom, column, (stack) => values[stack] < pixel);
  const notes = [
    stacks.count ? "" : "There are no stacks to show.",
    isDiff ? "Red has grown, and blue has shrunk." : "",
    narrow ? `${percent(narrow, zoom.totals[column])} is in stacks narrower than a pixel, of which only some are drawn until you zoom in.` : "",
    profile.negative ? `Stacks with negative values left out: ${NUMBERS.format(profile.negative)}.` : "",
  ];
  element("notes").textContent = notes.filter(Boolean).join(" ");
}

function describe(frame) {
  const figure = (of) => {
    const values = frame.totals.map((_, column) => of(column));
    const texts = values.map((value) => formatValue(value, profile.unit));
    if (isDiff) return `${texts.join(" → ")} (${formatChange(values[1] - values[0], profile.unit)})`;
    return `${texts[0]} (${percent(values[0], view.tree.root.totals[0])})`;
  };
  const total = figure((column) => frame.totals[column]);
  if (view.tree === trees.roots) return `Total: ${total}\nSelf: ${figure((column) => view.tree.self(frame, column))}`;
  return `${["Total", "Self"][frame.depth] ?? "Self of the leaf, through this caller"}: ${total}`;
}

function showTooltip() {
  const [tooltip, frame] = [element("tooltip"), pointer && graph.frameAt(pointer)];
  tooltip.hidden = !frame;
  graph.canvas.style.cursor = frame ? "pointer" : "";
  if (view.hovered !== frame) {
    view.hovered = frame;
    graph.draw();
  }
  if (!frame) return;
  element("tooltip-name").textContent = cut(nameOf(frame), LONGEST_TOOLTIP_NAME);
  element("tooltip-values").textContent = describe(frame);
  const below = pointer.clientY + 18;
  const top = below + tooltip.offsetHeight < innerHeight ? below : pointer.clientY - tooltip.offsetHeight - 10;
  tooltip.style.left = `${Math.max(4, Math.min(pointer.clientX + 12, innerWidth - tooltip.offsetWidth - 8))}px`;
  tooltip.style.top = `${Math.max(4, top)}px`;
}

function showDetails() {
  const frame = view.selected;
  element("selected-name").textContent = frame ? nameOf(frame) : "";
  element("selected-values").textContent = frame ? describe(frame).replace("\n", " · ") : "";
  element("copy").hidden = element("zoom").hidden = !frame;
  table.mark(frame?.parent && nameOf(frame));
}

function select(frame) {
  if (!frame) return;
  view.selected = frame;
  graph.reveal(frame);
  showDetails();
  showTooltip();
}

const zoomTo = (frame) => go({ zoom: view.tree.addressOf(frame) });
const copyName = () => view.selected && navigator.clipboard.writeText(nameOf(view.selected));

function stepToMatch(direction) {
  if (!view.search) return;
  steps ??= { rest: view.tree.matches(view.zoom, view.column, view.search), found: [], at: -1 };
  const { value: another } = steps.at + direction === steps.found.length ? steps.rest.next() : {};
  if (another) steps.found.push(another);
  steps.at = Math.max(0, steps.at + direction) % (steps.found.length || 1);
  select(steps.found[steps.at]);
}

function chooseFunction(name) {
  go({ search: exactQuery(name), zoom: "" });
  stepToMatch(1);
}

// A sibling of a caller of the zoomed frame is not in view, so the zoom moves there.
function moveSelection(key) {
  const { tree, zoom, column, flipped } = view;
  const frame = view.selected ?? zoom;
  const childrenOf = (parent) => (parent ? tree.children(parent).filter((child) => child.totals[column]) : []);
  let next = frame.parent;
  if (key === "ArrowLeft" || key === "ArrowRight") {
    const siblings = childrenOf(frame.parent);
    next = siblings[siblings.indexOf(frame) + (key === "ArrowLeft" ? -1 : 1)];
  } else if ((key === "ArrowUp") !== flipped) {
    next = childrenOf(frame).reduce((a, b) => (a?.totals[column] >= b.totals[column] ? a : b), undefined);
  }
  const contains = (outer, inner) => outer.from <= inner.from && inner.to <= outer.to;
  if (next && !contains(zoom, next) && !contains(next, zoom)) zoomTo(next);
  select(next ?? frame);
}

function onGraphKey(event) {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  if (event.key.startsWith("Arrow")) moveSelection(event.key);
  else if (event.key === "Enter") zoomTo(view.selected ?? view.zoom);
  else if (event.key === "c") copyName();
  else return;
  event.preventDefault();
}

function onKey(event) {
  const isInBox = event.target === searchBox;
  if (event.key === "Escape") {
    go(isInBox ? { search: "" } : { search: "", zoom: "" });
    if (isInBox) graph.canvas.focus({ preventScroll: true });
  } else if (event.key === "Enter" && isInBox) {
    stepToMatch(event.shiftKey ? -1 : 1);
  } else if ((event.key === "/" && !isInBox) || (event.key === "f" && (event.ctrlKey || event.metaKey))) {
    searchBox.select();
    searchBox.focus();
  } else {
    return;
  }
  event.preventDefault();
}

// A finger cannot hover, so its first tap only shows the frame.
function listenToPointers() {
  let isTouch = false;
  const hover = (event) => {
    pointer = event?.pointerType === "touch" ? undefined : event;
    showTooltip();
  };
  graph.canvas.addEventListener("pointerdown", (event) => (isTouch = event.pointerType === "touch"));
  graph.canvas.addEventListener("pointermove", hover);
  graph.canvas.addEventListener("pointerleave", () => hover(undefined));
  graph.canvas.addEventListener("click", (event) => {
    const frame = graph.frameAt(event);
    const zooms = frame && (!isTouch || frame === view.selected);
    select(frame);
    if (zooms) zoomTo(frame);
  });
}

function listen() {
  listenToPointers();
  graph.canvas.addEventListener("keydown", onGraphKey);
  addEventListener("keydown", onKey);
  addEventListener("popstate", followAddress);
  searchBox.addEventListener("input", () => go({ search: searchBox.value }, "replaceState"));
  const actions = {
    reset: () => go({ zoom: "" }),
    previous: () => stepToMatch(-1),
    next: () => stepToMatch(1),
    copy: copyName,
    zoom: () => zoomTo(view.selected),
  };
  for (const id of TOGGLES) actions[id] = () => go({ [id]: address().has(id) ? "" : "1", ...(id === "leaves" && { zoom: "" }) });
  for (const [id, action] of Object.entries(actions)) element(id).addEventListener("click", action);
  graph.scroller.addEventListener("scroll", () => {
    graph.scrolled();
    showTooltip();
  });
  new ResizeObserver(() => {
    graph.resize();
    showFigures();
    showTooltip();
  }).observe(graph.scroller);
}

async function start() {
  element("title").textContent = profile.event || "Flame graph";
  element("source").textContent = profile.source;
  element("base").hidden = !isDiff;
  document.title = [profile.source, profile.event, "flame graph"].filter(Boolean).join(" · ");
  stacks = await Stacks.unpack(profile);
  followAddress();
  listen();
  document.body.removeAttribute("aria-busy");
}

start();
