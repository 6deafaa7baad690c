// Draws a tree on a canvas that is only as large as its window. Every fill is light, in dark mode too, under dark text.
const ROW_HEIGHT = 19;
const MARGIN = 12;
const NARROWEST_LABEL = 28;
const INK = "#2b1a0c";

// A name always has the same warm colour. What has no real name is grey.
function colorOfName(name) {
  let hash = 0;
  for (let i = 0; i < Math.min(name.length, 200); i++) hash = Math.imul(hash ^ name.charCodeAt(i), 0x9e3779b1) >>> 0;
  const shade = (hash >>> 16) % 8;
  if (/^\[.*\]$/.test(name)) return `hsl(30 14% ${74 + shade}%)`;
  return `hsl(${10 + ((hash >>> 20) % 38)} 92% ${64 + shade}%)`;
}

// Red has grown and blue has shrunk; the deeper, the greater the part of it that changed.
function colorOfChange([base, now]) {
  const change = (now - base) / Math.max(base, now);
  return `hsl(${change > 0 ? 0 : 215} ${change ? 95 : 0}% ${91 - 19 * Math.sqrt(Math.abs(change))}%)`;
}

class Graph {
  #boxes = [];
  #colors = [];
  #height = 0;
  #sheetHeight = 0;

  // `view` has the tree, the column that gives widths, the zoomed, selected and hovered frames, the search and the flip.
  constructor(scroller, view, nameOf) {
    Object.assign(this, { scroller, view, nameOf, canvas: scroller.querySelector("canvas") });
  }

  // The number of the screen's pixels for each unit of value.
  get scale() {
    return ((this.scroller.clientWidth - 2 * MARGIN) * devicePixelRatio) / (this.view.zoom.totals[this.view.column] || 1);
  }

  #topOf(depth) {
    return this.view.flipped ? MARGIN + depth * ROW_HEIGHT : this.#sheetHeight - MARGIN - (depth + 1) * ROW_HEIGHT;
  }

  // How far the window is from the root's edge.
  #offset = 0;

  #scrollTo(offset) {
    const range = this.#sheetHeight - this.#height;
    this.#offset = Math.max(0, Math.min(offset, range));
    this.scroller.scrollTop = this.view.flipped ? this.#offset : range - this.#offset;
    this.draw();
  }

  scrolled() {
    // A resize scrolls too, before anyone is told of it.
    if (this.scroller.clientHeight !== this.#height) return;
    const top = this.scroller.scrollTop;
    this.#offset = this.view.flipped ? top : this.#sheetHeight - this.#height - top;
    this.draw();
  }

  // Fits the window, keeping the rows that are in it.
  resize(offset = this.#offset) {
    const { clientWidth: width, clientHeight: height } = this.scroller;
    this.#height = height;
    this.#sheetHeight = Math.max(height, (this.view.tree.deepest(this.view.zoom) + 1) * ROW_HEIGHT + 2 * MARGIN);
    this.canvas.parentElement.style.height = `${this.#sheetHeight}px`;
    Object.assign(this.canvas.style, { width: `${width}px`, height: `${height}px` });
    Object.assign(this.canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    this.#scrollTo(offset);
  }

  // Shows the zoomed frame and a few of its callers at the root's edge.
  showZoom() {
    this.resize((this.view.zoom.depth - 4) * ROW_HEIGHT);
  }

  reveal(frame) {
    const near = frame.depth * ROW_HEIGHT;
    this.#scrollTo(Math.max(Math.min(this.#offset, near), near + ROW_HEIGHT + 2 * MARGIN - this.#height));
  }

  // Each column of pixels shows the stack at its middle, so frames narrower than a pixel still fill their share of
  // the picture. The zoomed frame and its callers have the whole width.
  #layOut() {
    const { tree, zoom, column, selected } = this.view;
    const { scale } = this;
    const [nearest, farthest] = [-1, this.#height / ROW_HEIGHT].map((rows) => rows + (this.#offset - MARGIN) / ROW_HEIGHT);
    const toSelected = new Set();
    for (let frame = selected; frame; frame = frame.parent) toSelected.add(frame);
    this.#boxes = [];
    const place = (frame, start, total) => {
      const [left, right] = [Math.round(start * scale), Math.round((start + total) * scale)];
      const width = Math.max(right - left, frame === selected ? 2 : 0) / devicePixelRatio;
      const top = this.#topOf(frame.depth) - this.scroller.scrollTop;
      if (width && frame.depth > nearest) this.#boxes.push({ frame, x: MARGIN + left / devicePixelRatio, width, top });
    };
    for (let frame = zoom.parent; frame; frame = frame.parent) place(frame, 0, zoom.totals[column]);
    for (const waiting = [[zoom, 0]]; waiting.length; ) {
      let [frame, start] = waiting.pop();
      place(frame, start, frame.totals[column]);
      if (frame.depth + 1 > farthest) continue;
      for (const child of tree.children(frame)) {
        const end = start + child.totals[column];
        if (Math.round(end * scale) > Math.round(start * scale) || toSelected.has(child)) waiting.push([child, start]);
        start = end;
      }
    }
  }

  #colorOf(frame) {
    const { search, zoom } = this.view;
    if (search) return search.isWanted[frame.name] ? "#c49bff" : "#e6dccd";
    if (frame.totals.length > 1) return colorOfChange(frame.totals);
    if (frame.depth < zoom.depth || !frame.parent) return "#d9cfc1";
    return (this.#colors[frame.name] ??= colorOfName(this.nameOf(frame)));
  }

  #drawBox(context, { frame, x, width, top }) {
    context.fillStyle = this.#colorOf(frame);
    if (width < 5) return context.fillRect(x, top, width, ROW_HEIGHT - 1);
    context.beginPath();
    context.roundRect(x, top, width - 1, ROW_HEIGHT - 1, 2.5);
    context.fill();
    if (frame === this.view.hovered) context.stroke();
    if (width < NARROWEST_LABEL) return;
    context.fillStyle = INK;
    const label = fitLabel(this.nameOf(frame), width - 9, (text) => context.measureText(text).width);
    context.fillText(label, x + 4, top + ROW_HEIGHT / 2, width - 7);
  }

  draw() {
    this.#layOut();
    const context = this.canvas.getContext("2d");
    context.reset();
    context.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(context, { font: "12px system-ui, sans-serif", textBaseline: "middle", strokeStyle: INK });
    for (const box of this.#boxes) this.#drawBox(context, box);
    const selected = this.#boxes.find((box) => box.frame === this.view.selected);
    if (!selected) return;
    Object.assign(context, { strokeStyle: getComputedStyle(this.canvas).color, lineWidth: 2 });
    context.strokeRect(selected.x - 1, selected.top - 1, selected.width + 1, ROW_HEIGHT + 1);
  }

  frameAt({ clientX, clientY }) {
    const bounds = this.canvas.getBoundingClientRect();
    const [x, y] = [clientX - bounds.left, clientY - bounds.top];
    return this.#boxes.find((box) => y >= box.top && y < box.top + ROW_HEIGHT && x >= box.x && x < box.x + box.width)?.frame;
  }
}
