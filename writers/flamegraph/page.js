// Draws the profile in #profile. Names come from a trace, so they only ever reach textContent and fillText.
"use strict";

const ROW_HEIGHT = 19;
const MARGIN = 12;
const NARROWEST_FRAME = 0.25;  // In pixels.
const NARROWEST_LABEL = 28;
const NAMESPACE = /^(?:[a-z_]\w*|\(anonymous namespace\))::/;
const FONT = "12px system-ui, sans-serif";

const element = (id) => document.getElementById(id);
const profile = JSON.parse(element("profile").textContent);
const frames = buildFrames(profile.frames);
const colors = [];
const scroller = element("scroller");
const canvas = element("graph");
const view = { zoom: 0, hover: -1, rootOnTop: false, matches: null, boxes: [], width: 0, height: 0, sheetHeight: 0 };

// `packed` has four numbers a frame, parents first: depth, name, total and self. A frame's descendants are those
// after it and before its `end`. `start` is how far to the right it begins, and `shown` is its children's total.
function buildFrames(packed) {
  const all = [];
  const path = [];
  for (let at = 0; at < packed.length; at += 4) {
    const [depth, name, total, self] = packed.slice(at, at + 4);
    while (path.length > depth) path.pop().end = all.length;
    const parent = path.at(-1);
    const start = parent ? parent.start + parent.shown : 0;
    const frame = { index: all.length, depth, name, total, self, parent, start, shown: 0, end: 0 };
    if (parent) parent.shown += total;
    path.push(frame);
    all.push(frame);
  }
  for (const frame of path) frame.end = all.length;
  return all;
}

const nameOf = (frame) => profile.names[frame.name];
const percent = (part, whole) => `${(whole ? (100 * part) / whole : 0).toFixed(2)}%`;

function formatValue(value) {
  const scales = {
    nanoseconds: [[1e9, "s"], [1e6, "ms"], [1e3, "µs"], [1, "ns"]],
    bytes: [[2 ** 30, "GiB"], [2 ** 20, "MiB"], [2 ** 10, "KiB"], [1, "B"]],
  };
  const plain = [[1, profile.unit === "count" ? "" : profile.unit]];
  const steps = Object.hasOwn(scales, profile.unit) ? scales[profile.unit] : plain;
  const [size, unit] = steps.find(([step]) => value >= step) ?? steps.at(-1);
  return `${(value / size).toLocaleString("en-US", { maximumFractionDigits: 2 })} ${unit}`.trim();
}

// A name always has the same warm colour. What has no real name is grey.
function colorOfName(name) {
  let hash = 0;
  for (let i = 0; i < Math.min(name.length, 200); i++) hash = Math.imul(hash ^ name.charCodeAt(i), 0x9e3779b1) >>> 0;
  const shade = (hash >>> 16) % 8;
  if (/^\[.*\]$/.test(name)) return `hsl(30 14% ${74 + shade}%)`;
  return `hsl(${10 + ((hash >>> 20) % 38)} 92% ${64 + shade}%)`;
}

function colorOf(frame) {
  if (view.matches) return view.matches[frame.name] ? "#c49bff" : "#e6dccd";
  return frame.parent ? (colors[frame.name] ??= colorOfName(nameOf(frame))) : "#d9cfc1";
}

// Finds the box of each frame that is wide enough to see. The ancestors of the zoomed frame fill the width.
function layOut() {
  view.width = scroller.clientWidth;
  view.height = scroller.clientHeight;
  const focus = frames[view.zoom];
  const fullWidth = view.width - 2 * MARGIN;
  const scale = fullWidth / (focus.total || 1);
  view.boxes = [];
  for (let frame = focus; frame; frame = frame.parent) view.boxes.push({ frame, x: MARGIN, width: fullWidth });
  let deepest = focus.depth;
  for (let index = focus.index + 1; index < focus.end; ) {
    const frame = frames[index];
    const width = frame.total * scale;
    index = width < NARROWEST_FRAME ? frame.end : index + 1;
    if (width < NARROWEST_FRAME) continue;
    view.boxes.push({ frame, x: MARGIN + (frame.start - focus.start) * scale, width });
    deepest = Math.max(deepest, frame.depth);
  }
  view.sheetHeight = Math.max(view.height, (deepest + 1) * ROW_HEIGHT + 2 * MARGIN);
  element("sheet").style.height = `${view.sheetHeight}px`;
  Object.assign(canvas.style, { width: `${view.width}px`, height: `${view.height}px` });
  Object.assign(canvas, { width: view.width * devicePixelRatio, height: view.height * devicePixelRatio });
}

function sheetTopOf(depth) {
  return view.rootOnTop ? MARGIN + depth * ROW_HEIGHT : view.sheetHeight - MARGIN - (depth + 1) * ROW_HEIGHT;
}

// A name that is too long loses its namespaces first, and then its end.
function fitLabel(context, fullName, room) {
  let name = fullName.slice(0, 1000);
  while (NAMESPACE.test(name) && context.measureText(name).width > room) name = name.replace(NAMESPACE, "");
  let label = name.slice(0, room / 3);
  const width = context.measureText(label).width;
  if (width <= room && label === name) return name;
  label = label.slice(0, Math.max(1, (label.length * (room - 10)) / width));
  return `${label}…`;
}

function drawBox(context, { frame, x, width }, top) {
  context.globalAlpha = frame.depth < frames[view.zoom].depth ? 0.5 : 1;
  context.fillStyle = colorOf(frame);
  if (width < 5) return context.fillRect(x, top, width * 0.85, ROW_HEIGHT - 1);
  context.beginPath();
  context.roundRect(x, top, width - 1, ROW_HEIGHT - 1, 2.5);
  context.fill();
  context.globalAlpha = 1;
  if (frame.index === view.hover) context.stroke();
  if (width < NARROWEST_LABEL) return;
  context.fillStyle = "#2b1a0c";
  context.fillText(fitLabel(context, nameOf(frame), width - 9), x + 4, top + ROW_HEIGHT / 2, width - 7);
}

function draw() {
  const context = canvas.getContext("2d");
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  context.clearRect(0, 0, view.width, view.height);
  Object.assign(context, { font: FONT, textBaseline: "middle", strokeStyle: "#2b1a0c" });
  const scrolled = scroller.scrollTop;
  for (const box of view.boxes) {
    const top = sheetTopOf(box.frame.depth) - scrolled;
    if (top > -ROW_HEIGHT && top < view.height) drawBox(context, box, top);
  }
}

// Lays out and draws, with the zoomed frame and a few of its callers at the root's edge of the window.
function refresh() {
  layOut();
  const top = sheetTopOf(Math.max(0, frames[view.zoom].depth - 4));
  scroller.scrollTop = view.rootOnTop ? top - MARGIN : top + ROW_HEIGHT + MARGIN - view.height;
  draw();
}

function zoomTo(index) {
  view.zoom = index;
  const focus = frames[index];
  const whole = formatValue(frames[0].total);
  element("total").textContent = index ? `${formatValue(focus.total)} of ${whole}` : whole;
  element("reset").disabled = index === 0;
  showMatches();
  refresh();
}

// Text matches whatever its case; /pattern/ is a regular expression.
function matcherFor(query) {
  if (query.length > 2 && query.startsWith("/") && query.endsWith("/")) {
    try {
      const pattern = new RegExp(query.slice(1, -1));
      return (name) => pattern.test(name);
    } catch {
      // What is no pattern is searched for as text.
    }
  }
  const text = query.toLowerCase();
  return (name) => name.toLowerCase().includes(text);
}

function search() {
  const query = element("search").value;
  view.matches = query ? profile.names.map(matcherFor(query)) : null;
  if (view.matches) view.matches[frames[0].name] = false;
  showMatches();
  draw();
}

// A match inside another is not counted again.
function showMatches() {
  const focus = frames[view.zoom];
  let matched = 0;
  for (let index = focus.index; view.matches && index < focus.end; ) {
    const frame = frames[index];
    if (view.matches[frame.name]) matched += frame.total;
    index = view.matches[frame.name] ? frame.end : index + 1;
  }
  element("matches").textContent = view.matches ? `${percent(matched, focus.total)} match` : "";
}

function frameAt(event) {
  const bounds = canvas.getBoundingClientRect();
  const x = event.clientX - bounds.left;
  const y = event.clientY - bounds.top + scroller.scrollTop;
  const contains = (box) => {
    const top = sheetTopOf(box.frame.depth);
    return y >= top && y < top + ROW_HEIGHT && x >= box.x && x < box.x + box.width;
  };
  return view.boxes.find(contains)?.frame;
}

function describe(frame) {
  const share = (value) => `${formatValue(value)} (${percent(value, frames[0].total)})`;
  const lines = [`Total: ${share(frame.total)}`, `Self: ${share(frame.self)}`];
  const pruned = frame.total - frame.self - frame.shown;
  if (profile.pruned && pruned > 0) lines.push(`In callees too small to keep: ${share(pruned)}`);
  return lines.join("\n");
}

function showTooltip(frame, event) {
  const tooltip = element("tooltip");
  tooltip.hidden = !frame;
  canvas.style.cursor = frame ? "pointer" : "";
  if (view.hover !== (frame?.index ?? -1)) {
    view.hover = frame?.index ?? -1;
    requestAnimationFrame(draw);
  }
  if (!frame) return;
  element("tooltip-name").textContent = nameOf(frame);
  element("tooltip-values").textContent = describe(frame);
  const below = event.clientY + 18;
  const top = below + tooltip.offsetHeight < innerHeight ? below : event.clientY - tooltip.offsetHeight - 10;
  tooltip.style.left = `${Math.max(4, Math.min(event.clientX + 12, innerWidth - tooltip.offsetWidth - 8))}px`;
  tooltip.style.top = `${Math.max(4, top)}px`;
}

function onKey(event) {
  const box = element("search");
  if (event.key === "Escape") {
    box.value = "";
    box.blur();
    search();
    zoomTo(0);
  } else if ((event.key === "/" && event.target !== box) || (event.key === "f" && (event.ctrlKey || event.metaKey))) {
    event.preventDefault();
    box.select();
    box.focus();
  }
}

function showNotes() {
  const count = (number) => number.toLocaleString("en-US");
  const notes = [];
  if (frames.length === 1 && !frames[0].total) notes.push("There are no stacks to show.");
  if (profile.pruned) {
    const limit = formatValue(profile.smallest);
    notes.push(`${count(profile.pruned)} frames under ${limit} are left out; their callers keep their full width.`);
  }
  if (profile.negative) notes.push(`Stacks with negative values left out: ${count(profile.negative)}.`);
  element("notes").textContent = notes.join(" ");
}

canvas.addEventListener("mousemove", (event) => showTooltip(frameAt(event), event));
canvas.addEventListener("mouseleave", () => showTooltip(undefined));
canvas.addEventListener("click", (event) => {
  const frame = frameAt(event);
  showTooltip(undefined);
  if (frame) zoomTo(frame.index);
});
scroller.addEventListener("scroll", draw);
element("search").addEventListener("input", search);
element("reset").addEventListener("click", () => zoomTo(0));
element("flip").addEventListener("click", () => {
  view.rootOnTop = !view.rootOnTop;
  refresh();
});
addEventListener("keydown", onKey);
new ResizeObserver(refresh).observe(scroller);

if (profile.title) {
  element("title").textContent = profile.title;
  document.title = `${profile.title} · flame graph`;
}
showNotes();
zoomTo(0);
