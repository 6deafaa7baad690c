// The stacks merged into a tree of frames, which grows only where someone looks. A frame stands for the stacks
// order[from] to order[to - 1], and has a total for each column of values.
class Tree {
  constructor(stacks) {
    this.stacks = stacks;
    this.order = new Uint32Array(stacks.count).map((_, index) => index);
    this.root = this.newFrame(undefined, -1, 0, stacks.count);
  }

  newFrame(parent, name, from, to) {
    const totals = this.stacks.values.map((values) => {
      let total = 0;
      for (let at = from; at < to; at++) total += values[this.order[at]];
      return total;
    });
    return { parent, name, from, to, totals, depth: parent ? parent.depth + 1 : 0, children: undefined };
  }

  children(frame) {
    return (frame.children ??= this.split(frame));
  }

  // The sum of the values of those of the frame's stacks that pass the test.
  sum(frame, column, passes) {
    const values = this.stacks.values[column];
    let total = 0;
    for (let at = frame.from; at < frame.to; at++) if (passes(this.order[at])) total += values[this.order[at]];
    return total;
  }

  deepest(frame) {
    let depth = 0;
    for (let at = frame.from; at < frame.to; at++) depth = Math.max(depth, this.stacks.depth(this.order[at]));
    return depth;
  }

  addressOf(frame) {
    return frame.parent ? `${this.order[frame.from]}.${frame.depth}` : "";
  }

  // The root, if no frame has that address.
  frameAt(address) {
    const [stack, depth] = /^\d+\.\d+$/.test(address) ? address.split(".").map(Number) : [Infinity];
    let frame = this.root;
    if (stack >= this.stacks.count || depth > this.stacks.depth(stack)) return frame;
    while (frame.depth < depth) {
      const name = this.stacks.nameAt(stack, this.levelOf(stack, frame.depth + 1));
      frame = this.children(frame).find((child) => child.name === name);
    }
    return frame;
  }

  // How much of the frame is in matches: itself or frames beyond it. A match inside another is not counted again.
  matched(frame, column, search) {
    return this.sum(frame, column, this.matchesFrom(Math.max(frame.depth, 1), search));
  }

  // The matches that `matched` adds up, the widest first.
  *matches(focus, column, search) {
    const waiting = [{ frame: focus, most: this.matched(focus, column, search) }];
    while (waiting.at(-1)?.most > 0) {
      const { frame } = waiting.pop();
      if (search.isWanted[frame.name]) {
        yield frame;
        continue;
      }
      for (const child of this.children(frame).toReversed()) {
        const most = this.matched(child, column, search);
        if (most > 0) waiting.push({ frame: child, most });
      }
      waiting.sort((a, b) => a.most - b.most);
    }
  }
}

// Callers, then what they call.
class RootsFirst extends Tree {
  levelOf(stack, depth) {
    return depth - 1;
  }

  matchesFrom(depth, { innermost }) {
    return (stack) => innermost[stack] >= depth - 1;
  }

  // A stack that ends at the frame is its first.
  self(frame, column) {
    const ends = frame.parent && this.stacks.depth(frame.from) === frame.depth;
    return ends ? this.stacks.values[column][frame.from] : 0;
  }

  split(frame) {
    const { stacks } = this;
    const children = [];
    let from = frame.from + (frame.parent && stacks.depth(frame.from) === frame.depth ? 1 : 0);
    for (let to = from + 1; to <= frame.to; to++) {
      if (to < frame.to && stacks.shared[to] > frame.depth) continue;
      children.push(this.newFrame(frame, stacks.nameAt(from, frame.depth), from, to));
      from = to;
    }
    return children;
  }
}

// The functions that were running, widest first, then their callers.
class LeavesFirst extends Tree {
  #owners = this.order.slice(); // Of the frame of each stack that was looked at last.

  levelOf(stack, depth) {
    return this.stacks.depth(stack) - depth;
  }

  matchesFrom(depth, { outermost }) {
    return (stack) => outermost[stack] >= 0 && outermost[stack] <= this.levelOf(stack, depth);
  }

  split(frame) {
    const { stacks, order } = this;
    const callers = new Map();
    let to = frame.from;
    for (let at = frame.from; at < frame.to; at++) {
      const stack = order[at];
      const level = this.levelOf(stack, frame.depth + 1);
      if (level < 0) {
        order[to++] = stack;
        continue;
      }
      const name = stacks.nameAt((this.#owners[stack] = stacks.ownerOf(this.#owners[stack], level)), level);
      if (!callers.has(name)) callers.set(name, []);
      callers.get(name).push(stack);
    }
    const children = Array.from(callers, ([name, members]) => {
      order.set(members, to);
      return this.newFrame(frame, name, to, (to += members.length));
    });
    return children.sort((a, b) => b.totals.at(-1) - a.totals.at(-1));
  }
}
