const { make, display } = fc;
const AHEAD = 2; // Photos left when more are fetched.
const turn = fc.turns();
const skipped = new Set();
let tiles = []; // Still to answer, the one on screen first.
let fetching = null;

const sheet = new fc.Sheet(element, {
  keys: [
    [fc.DIGITS, "The dish with that number", (key) => answer(current()?.choices[key - 1])],
    ...fc.labelKeys(() => sheet, answer, current),
    [["s"], "Skip, until the page is loaded again", skip],
    [["v"], "View the full photo and its source", () => current() && fc.zoom(current().id)],
  ],
  onShow: show,
  onHide: () => (turn(), hold([]), (sheet.busy = true)),
});
const { parts } = sheet;

function current() {
  return sheet.busy ? undefined : tiles[0];
}

function hold(list) {
  tiles = list;
  fc.hands.decide = tiles.map((tile) => tile.id);
}

function fetchMore() {
  return (fetching ??= (async () => {
    const wanted = () => ({ ...fc.hand(), skipped: [...skipped].slice(-1000) });
    const fetched = await fc.persist(() => fc.call("singles", wanted()), (error) => sheet.busy && sheet.say(error.message, true));
    const fresh = fetched.tiles.filter(({ id }) => !fc.hands.decide?.includes(id));
    if (sheet.visible) hold([...tiles, ...fresh.map((tile) => ({ ...tile, image: fc.photo(tile.id, true) }))]);
    fetching = null;
  })());
}

async function show() {
  const late = turn();
  sheet.busy = true;
  if (!tiles.length) await fetching;
  if (!tiles.length) await fc.outbox.sent.then(fetchMore);
  const [tile] = tiles;
  await tile?.image.decode().catch(() => (tile.image.alt = "This photo cannot be shown"));
  if (late()) return;
  sheet.root.dataset.id = tile?.id ?? "";
  parts.empty.hidden = true;
  parts.question.replaceChildren(...(tile ? ["What is this? ", make("small", {}, tile.blind ? "It measures accuracy, so nothing is suggested." : "")] : []));
  sheet.busy = false;
  if (!tile) {
    if (skipped.size) sheet.showEmpty("Only skipped photos are left", "Load the page again to see them.", ["Confirm", "Go to Confirm"]);
    else sheet.showNoWork("Confirm", fc.state.grids.reduce((sum, [, count]) => sum + count, 0));
    return setTimeout(() => late() || show(), 4000);
  }
  tile.image.onclick = () => fc.zoom(tile.id);
  parts.photo.replaceChildren(tile.image);
  parts.choices.replaceChildren(...tile.choices.map((label, index) => make("button", { dataset: { key: index + 1 } }, display(label), make("kbd", {}, index + 1))));
  if (tiles.length <= AHEAD + 1) fetchMore();
}

function moveOn(revert) {
  const [tile, ...rest] = tiles;
  hold(rest);
  sheet.did(() => (hold([tile, ...tiles.filter(({ id }) => id !== tile.id)]), revert(), show()));
  show();
}

function answer(label) {
  if (!current() || !label) return;
  const { id, blind, suggested } = current();
  sheet.say(`The last one: ${display(label)}.`);
  moveOn(fc.outbox.answer("single", [{ id, label, suggested: blind ? null : suggested }]));
}

function skip() {
  const id = current()?.id;
  if (!id) return;
  skipped.add(id);
  sheet.say("Skipped.");
  moveOn(() => skipped.delete(id));
}

fc.palette(parts.palette, answer);
sheet.showProgress();
sheet.showUnknownNames();
