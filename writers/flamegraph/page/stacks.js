// Every stack of the profile, as stack_blocks.h packs them: sorted, and each without the frames that it shares with
// the one before. A level counts frames from the root, starting at 0.
class Stacks {
  static async unpack(profile) {
    const inflate = async (base64) => {
      const text = atob(base64);
      const bytes = new Uint8Array(text.length);
      for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
      const stream = new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"));
      return new Uint8Array(await new Response(stream).arrayBuffer());
    };
    const stacks = new Stacks(profile);
    for (const block of profile.blocks) stacks.#add(await inflate(block));
    return stacks;
  }

  constructor({ stacks, frames, columns }) {
    this.count = 0;
    this.deepest = 0;
    this.shared = new Int32Array(stacks);
    this.first = new Uint32Array(stacks + 1); // Where its own frames start in `names`.
    this.names = new Uint32Array(frames);
    this.parent = new Int32Array(stacks); // The stack that owns the last shared frame.
    this.values = Array.from({ length: columns }, () => new Float64Array(stacks));
  }

  #add(bytes) {
    const { shared, first, names, parent } = this;
    let at = 0;
    const varint = () => {
      let byte = bytes[at++];
      let number = byte & 127;
      for (let scale = 128; byte > 127; scale *= 128) number += ((byte = bytes[at++]) & 127) * scale;
      return number;
    };
    while (at < bytes.length) {
      const stack = this.count++;
      shared[stack] = varint();
      first[stack + 1] = first[stack] + varint();
      for (let frame = first[stack]; frame < first[stack + 1]; frame++) names[frame] = varint();
      for (const column of this.values) column[stack] = varint();
      let owner = stack - 1;
      while (owner >= 0 && shared[owner] >= shared[stack]) owner = parent[owner];
      parent[stack] = owner;
      this.deepest = Math.max(this.deepest, this.depth(stack));
    }
  }

  depth(stack) {
    return this.shared[stack] + this.first[stack + 1] - this.first[stack];
  }

  ownerOf(stack, level) {
    while (level < this.shared[stack]) stack = this.parent[stack];
    return stack;
  }

  nameAt(stack, level) {
    const owner = this.ownerOf(stack, level);
    return this.names[this.first[owner] + level - this.shared[owner]];
  }

  // For each stack, the levels of its outermost and innermost frames whose names are wanted, or -1.
  levelsOf(isWanted) {
    const { shared, first, names } = this;
    const [outermost, innermost] = [new Int32Array(this.count), new Int32Array(this.count)];
    const latest = new Int32Array(this.deepest + 1).fill(-1); // Above each level of the current stack.
    let outer = -1;
    for (let stack = 0; stack < this.count; stack++) {
      let level = shared[stack];
      if (outer >= level) outer = -1;
      for (let frame = first[stack]; frame < first[stack + 1]; frame++, level++) {
        const wanted = isWanted[names[frame]];
        if (wanted && outer < 0) outer = level;
        latest[level + 1] = wanted ? level : latest[level];
      }
      outermost[stack] = outer;
      innermost[stack] = latest[level];
    }
    return { outermost, innermost };
  }
}
