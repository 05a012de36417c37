// A grid of photos that can be picked by click, drag or keys, and given labels. It keeps all that in the browser.
// A tile has an `id`, and may have a `note`, `choices` of label, and an `image` that is already decoded.
fc.Board = class {
  static MAX_TILES = 30;
  static MIN_PIXELS = 104;

  // Unless it `scrolls`, every tile fits on screen.
  constructor(node, { onChange = () => {}, scrolls = false }) {
    Object.assign(this, { node, onChange, scrolls, pickedNote: "" });
    this.show([]);
    this.bindPointer();
    new ResizeObserver(() => this.arrange()).observe(node);
  }

  // Waits for the images, so that a page is painted whole. `broken` tiles are never confirmed.
  static async decode(tiles) {
    const decoded = async (tile, image = fc.photo(tile.id)) => ({ ...tile, image, broken: await image.decode().then(() => false, () => true) });
    return Promise.all(tiles.map((tile) => decoded(tile)));
  }

  capacity() {
    const { MAX_TILES, MIN_PIXELS } = fc.Board;
    const { width, height } = this.node.getBoundingClientRect();
    return Math.max(2, Math.min(MAX_TILES, Math.floor(width / MIN_PIXELS) * Math.floor(height / MIN_PIXELS)));
  }

  // `marks` holds [id, label] for each tile that has been given one, and [id, null] for one that is only picked.
  show(tiles, marks = []) {
    const { make } = fc;
    const positions = new Map(tiles.map((tile, index) => [tile.id, index]));
    this.tiles = tiles;
    this.marks = new Map(marks.filter(([id]) => positions.has(id)).map(([id, label]) => [positions.get(id), label]));
    [this.cursor, this.latest, this.past] = [null, [], []];
    this.node.replaceChildren(
      ...tiles.map((tile, index) => {
        const image = tile.image ?? Object.assign(make("img", { loading: "lazy", alt: "", draggable: false }), { src: `photos/${tile.id}` });
        const chips = (tile.choices ?? []).map((label) => make("button", { tabIndex: -1, dataset: { label } }, fc.display(label)));
        return make("figure", { role: "option", ariaLabel: `Photo ${index + 1}`, dataset: { id: tile.id, index } }, image, make("div", { className: "chips" }, ...chips), make("figcaption"));
      }),
    );
    this.arrange();
    this.paint();
  }

  saved() {
    return [...this.marks].map(([index, label]) => [this.tiles[index].id, label]);
  }

  picked() {
    return [...this.marks].filter(([, label]) => !label).map(([index]) => index);
  }

  unmarked() {
    return [...this.tiles.keys()].filter((index) => !this.marks.has(index));
  }

  // Whether someone who looked at the screen has seen this tile.
  seen(index) {
    const { left, top, right, bottom } = this.node.children[index].getBoundingClientRect();
    const { offsetLeft, offsetTop, width, height } = visualViewport;
    const [x, y] = [(left + right) / 2 - offsetLeft, (top + bottom) / 2 - offsetTop];
    return !this.tiles[index].broken && right - left >= 24 && x > 0 && y > 0 && x < width && y < height;
  }

  // While its tab is busy, the tiles are about to be replaced.
  get frozen() {
    return !!this.node.closest("[aria-busy=true]");
  }

  change(edit) {
    this.past.push(new Map(this.marks));
    edit();
    this.paint();
    this.onChange();
  }

  give(label, indices) {
    if (indices.length) this.change(() => indices.forEach((index) => this.marks.set(index, label)));
  }

  // Each tile takes its own choice at `position`, if it has one.
  giveChoices(position, indices) {
    const chosen = indices.map((index) => [index, this.tiles[index].choices[position]]).filter(([, label]) => label);
    if (chosen.length) this.change(() => chosen.forEach(([index, label]) => this.marks.set(index, label)));
  }

  clear(indices = [...this.marks.keys()]) {
    this.change(() => indices.forEach((index) => this.marks.delete(index)));
  }

  undoMark() {
    if (!this.past.length) return false;
    this.marks = this.past.pop();
    this.paint();
    this.onChange();
    return true;
  }

  // Picks or unpicks from `anchor` to `index`, in reading order, as one step of undo.
  sweep(anchor, index, start) {
    if (start) this.past.push(new Map(this.marks));
    const before = this.past.at(-1) ?? new Map();
    this.marks = new Map(before);
    this.cursor = index;
    this.latest = Array.from({ length: Math.abs(index - anchor) + 1 }, (_, step) => Math.min(anchor, index) + step);
    const unpick = before.has(anchor) && (anchor === index || !this.extending);
    for (const each of this.latest) unpick ? this.marks.delete(each) : this.marks.set(each, this.marks.get(each) ?? null);
    this.paint();
    this.onChange();
  }

  bindPointer() {
    const indexAt = (target) => Number(target?.closest("figure")?.dataset.index ?? NaN);
    let anchor = null;
    let dragged = false;
    const start = (event, index) => {
      this.extending = event.shiftKey && this.cursor !== null;
      anchor = this.extending ? this.cursor : index;
      this.sweep(anchor, index, true);
    };
    this.node.onpointerdown = (event) => {
      const index = indexAt(event.target);
      // A finger on a board that scrolls is a tap only once it lifts.
      dragged = !(this.scrolls && event.pointerType === "touch");
      if (dragged && !event.button && index >= 0 && !event.target.closest("button") && !this.frozen) start(event, index);
    };
    this.node.onpointermove = (event) => {
      const under = anchor !== null && document.elementFromPoint(event.clientX, event.clientY);
      if (under && this.node.contains(under) && indexAt(under) >= 0 && indexAt(under) !== this.cursor) this.sweep(anchor, indexAt(under));
    };
    for (const type of ["pointerup", "pointercancel"]) addEventListener(type, () => (anchor = null));
    this.node.onclick = (event) => {
      const [index, label] = [indexAt(event.target), event.target.closest("button")?.dataset.label];
      if (!(index >= 0) || this.frozen) return;
      if (label) ([this.cursor, this.latest] = [index, [index]]), this.give(label, [index]);
      else if (!dragged) start(event, index);
      anchor = null;
    };
  }

  move(key, extend) {
    const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -this.columns, ArrowDown: this.columns }[key];
    const from = this.cursor;
    if (!this.tiles.length) return;
    this.cursor = from === null ? 0 : this.tiles[from + step] ? from + step : from;
    if (extend && from !== null) {
      const swept = [...this.tiles.keys()].slice(Math.min(from, this.cursor), Math.max(from, this.cursor) + 1);
      this.latest = [...new Set([...this.latest, ...swept])];
      this.give(null, swept.filter((index) => !this.marks.has(index)));
    } else {
      this.latest = [this.cursor];
    }
    this.paint();
    this.onChange();
    this.node.children[this.cursor].scrollIntoView({ block: "nearest" });
  }

  // Rows for a Sheet. `pick` says what picking a photo means there.
  keys(pick) {
    return [
      [["ArrowLeft", "ArrowRight", "ArrowUp", "ArrowDown"], "Move. With Shift, pick on the way.", (key, event) => this.move(key, event.shiftKey)],
      [[" "], `${pick}, as a click or a drag does`, () => this.cursor !== null && this.sweep(this.cursor, this.cursor, true)],
      [["a"], "Pick all, or none", () => (this.picked().length ? this.clear(this.picked()) : this.give(null, (this.latest = this.unmarked())))],
      [["v"], "View the full photo and its source", () => this.cursor !== null && fc.zoom(this.tiles[this.cursor].id)],
    ].map(([keys, does, action]) => [keys, does, (...given) => this.frozen || action(...given)]);
  }

  arrange() {
    const { node, tiles } = this;
    const { width, height } = node.getBoundingClientRect();
    if (this.scrolls) return (this.columns = getComputedStyle(node).gridTemplateColumns.split(" ").length);
    const count = Math.max(tiles.length, 1);
    const side = (across) => Math.min(width / across, height / Math.ceil(count / across));
    this.columns = Array.from({ length: count }, (_, index) => index + 1).reduce((a, b) => (side(b) > side(a) ? b : a));
    const tileHeight = Math.min(300, height / Math.ceil(count / this.columns));
    node.style.gridTemplateColumns = `repeat(${this.columns}, ${Math.floor(Math.min(width / this.columns, 1.3 * tileHeight))}px)`;
    node.style.gridAutoRows = `${Math.floor(Math.min(tileHeight, (1.3 * width) / this.columns))}px`;
  }

  paint() {
    const latest = new Set(this.latest);
    [...this.node.children].forEach((figure, index) => {
      const [tile, label, marked] = [this.tiles[index], this.marks.get(index), this.marks.has(index)];
      const text = label ? fc.display(label) : (marked && this.pickedNote) || (tile.broken ? "cannot be shown" : (tile.note ?? ""));
      const className = [label && "named", latest.has(index) && "latest", tile.muted && "muted"].filter(Boolean).join(" ");
      if (figure.className !== className) figure.className = className;
      if (figure.ariaSelected !== String(marked)) figure.ariaSelected = marked;
      if (figure.lastChild.textContent !== text) figure.lastChild.textContent = text;
    });
  }
};
