const { make, display } = fc;
const turn = fc.turns();
let scope = {}; // What narrows the photos besides the menus, with a `title` that says so.
let clearRegion = () => {};
let mappedAt = null;

const board = new fc.Board(element.querySelector(".board"), { scrolls: true, onChange: describe });
const sheet = new fc.Sheet(element, {
  keys: [
    ...board.keys("Pick a photo"),
    ...fc.labelKeys(() => sheet, (label) => give(label, board.picked()), () => board.picked().length),
    [["l"], "Find look-alikes", () => board.cursor !== null && narrow({ like: board.tiles[board.cursor].id, title: "Look-alikes" })],
    [["/"], "Search by words", () => parts.text.focus()],
    [["Escape"], "Pick none", () => board.clear()],
  ],
  onShow: open,
});
const { parts } = sheet;

function tileOf({ id, label, suggestion }) {
  return { id, label, suggestion, muted: !label, note: label ? display(label) : suggestion && `${display(suggestion)}?` };
}

async function find() {
  const late = turn();
  const value = (name) => parts[name].value || null;
  const where = parts.where.value.split(";").filter((condition) => condition.trim());
  const filters = { dish: value("dish"), labelled: value("labelled"), split: value("split"), sources: value("source"), runs: value("run"), since: value("since"), until: value("until"), where, ...scope.filters };
  const text = scope.like ? null : value("text")?.trim();
  sheet.busy = true;
  await fc.outbox.sent;
  const found = await sheet.attempt(() => fc.call("find", { filters, text, like: scope.like, region: scope.region }));
  if (late()) return;
  const { total = 0, photos = [] } = found ?? {};
  const some = text || scope.like ? `The ${photos.length} nearest of ` : photos.length < total ? `The first ${photos.length.toLocaleString()} of ` : "";
  const hidden = fc.state.held_out ? " Held-out photos appear once they are labelled." : "";
  parts.found.textContent = total ? `${some}${fc.count(total, "photo")}.${hidden}` : found ? "No photo fits. Clear the search or a filter." : "";
  parts.scope.replaceChildren(
    ...(scope.title ? [fc.button(`${scope.title} ✕`, () => narrow({}))] : []),
    ...(scope.cluster && total ? [fc.button("Make this a class", makeClass, "admin")] : []),
  );
  parts.empty.hidden = true;
  if (!fc.state.active) sheet.showNoWork();
  board.show(photos.map(tileOf));
  parts.board.scrollTop = 0;
  describe();
  sheet.busy = false;
}

function narrow(next) {
  scope = next;
  if (!scope.region) clearRegion();
  if (scope.like) parts.text.value = "";
  showMap(false);
  sheet.say();
  find();
}

function showMap(shown) {
  parts.work.classList.toggle("mapped", shown);
  parts.toggleMap.ariaPressed = shown;
}

function describe() {
  const picked = board.picked().length;
  parts.labelText.textContent = picked ? `Label ${picked}` : "Label";
  parts.label.disabled = !picked;
  parts.like.disabled = parts.view.disabled = board.cursor === null;
}

function give(label, indices) {
  if (!indices.length || sheet.busy) return;
  const tiles = indices.map((index) => board.tiles[index]);
  const before = tiles.map((tile) => ({ ...tile }));
  // An admin's word on a photo that has a label is a verdict. An annotator's is one more opinion.
  const byMethod = Map.groupBy(tiles, (tile) => (tile.label && fc.state.admin ? "review" : "selection"));
  const takeBacks = [...byMethod].map(([method, some]) => fc.outbox.answer(method, some.map(({ id, suggestion }) => ({ id, label, suggested: method === "review" ? null : suggestion }))));
  tiles.forEach((tile) => Object.assign(tile, tileOf({ ...tile, label })));
  board.clear();
  sheet.say(`Labelled ${fc.count(tiles.length, "photo")} as ${display(label)}.`);
  sheet.did(() => {
    takeBacks.forEach((takeBack) => takeBack());
    tiles.forEach((tile, index) => Object.assign(tile, before[index]));
    board.paint();
  });
}

async function makeClass() {
  const label = await fc.pickLabel(sheet, scope.cluster.new ? (scope.cluster.name ?? "") : "");
  if (!label) return;
  if (board.picked().length) return give(label, board.picked());
  // Nobody has looked at all of a cluster, so its photos are only picked.
  board.give(null, board.unmarked().filter((index) => [null, "other_food"].includes(board.tiles[index].label)));
  parts.scope.lastChild.replaceWith(fc.button(`Label the picked ones ${display(label)}`, () => give(label, board.picked()), "primary"));
}

async function drawAtlas() {
  const stamp = JSON.stringify([fc.state.active, fc.state.labelled, fc.state.classes]);
  if (stamp === mappedAt) return;
  mappedAt = stamp;
  const drawn = await sheet.attempt(async () => {
    const { clusters, sources, runs, columns } = await fc.call("clusters");
    fc.setOptions(parts.source, [["", "Any source"], ...sources.map((name) => [name, name])]);
    fc.setOptions(parts.run, [["", "Any run"], ...runs.map(({ id, command, date }) => [String(id), `${id}: ${command}, ${date}`])]);
    if (columns.length) Object.assign(parts.where, { placeholder: `${columns[0]}=…`, title: `Your columns: ${columns.join(", ")}` });
    parts.clusters.replaceChildren(
      ...clusters.map((cluster) => {
        const name = display(cluster.name ?? "unnamed");
        const onclick = () => narrow({ cluster, filters: { clusters: cluster.numbers }, title: `Cluster: ${name}` });
        const cover = make("img", { loading: "lazy", src: `photos/${cluster.cover}`, alt: "" });
        return make("button", { onclick }, cover, make("span", {}, name, make("small", {}, `${cluster.photos}${cluster.new ? " · a new dish?" : ""}`)));
      }),
    );
    clearRegion = fc.drawMap(parts.map, await fc.call("map"), (region) => narrow({ region, title: "Part of the map" }));
    return (parts.mapHint.textContent = "Drag over the map, or open a cluster. Faint dots have no label yet.");
  });
  if (!drawn) mappedAt = null;
}

// The confusion matrix leaves its wish in `fc.toExplore`, since Gradio loads a tab only when it is first shown.
function open() {
  if (fc.toExplore) {
    for (const name of ["text", "dish", "labelled", "split", "source", "run", "since", "until", "where"]) parts[name].value = "";
    [scope, fc.toExplore] = [fc.toExplore, null];
    board.show([]);
  }
  if (!board.picked().length) find();
  drawAtlas();
}

fc.on("classes", () => {
  const labels = [...fc.state.classes.map(({ label }) => label), "other_food"];
  fc.setOptions(parts.dish, [["", "Any dish"], ...labels.map((label) => [label, display(label)])]);
});
fc.setOptions(parts.source, [["", "Any source"]]);
fc.setOptions(parts.run, [["", "Any run"]]);
parts.form.onsubmit = (event) => (event.preventDefault(), parts.text.blur(), narrow(scope.like ? {} : scope));
parts.text.oninput = () => parts.text.value || (sheet.say(), find());
parts.filters.onchange = find;
parts.toggleMap.onclick = () => showMap(parts.toggleMap.ariaPressed !== "true");
