const { make, display } = fc;
const GLANCE_MS = 250; // An Enter this soon after the next page came is a slip: nobody has seen it.
const HINTS = {
  grid: "Click or drag over the wrong ones.",
  sort: "Pick some and name them. With none picked, a name goes to all the rest.",
};
const [turn, fetchTurn] = [fc.turns(), fc.turns()];
let page = null;
let upcoming = null;
let turnedAt = -Infinity;
let opened = false;
let drafted = false; // If not, the stored draft is another window's.
let menuClicked = false;

const board = new fc.Board(element.querySelector(".board"), { onChange: () => (keepDraft(), describe()) });
const sheet = new fc.Sheet(element, {
  keys: [
    [["Enter"], "Confirm the photos that are not marked, and save the page", confirm],
    ...board.keys("Mark a photo as wrong, or pick it"),
    [["2", "3"], "Give those just marked their second, or third, suggestion", digit],
    [fc.DIGITS, "On held-out photos: the numbered dish", digit],
    ...fc.labelKeys(() => sheet, give, () => ready() && targets().length),
  ],
  onShow: open,
  onHide: release,
  undoFirst: () => ready() && board.undoMark(),
});
const { parts } = sheet;
const ready = () => page?.tiles.length && !sheet.busy;

async function open() {
  const draft = fc.recall("confirm");
  if (!opened) {
    opened = true;
    sheet.busy = true;
    if (draft) return show({ ...draft.page, tiles: await fc.Board.decode(draft.page.tiles) }, draft.marks);
    if (!fc.state.active && !fc.state.uncurated) return fc.openTab("Add photos");
    if (fc.state.start === "decide") return fc.openTab("Decide");
  }
  if (!board.marks.size) load();
}

// Photos that nobody is looking at go back to the pool.
function release() {
  if (board.marks.size) return;
  turn();
  fetchTurn();
  [page, upcoming, fc.hands.confirm, fc.hands.upcoming] = [null, null, [], []];
  sheet.busy = true;
}

function keepDraft() {
  const tiles = page.tiles.map(({ image, ...tile }) => tile);
  if (board.marks.size || drafted) fc.remember("confirm", board.marks.size && { page: { ...page, tiles }, marks: board.saved() });
  drafted = board.marks.size > 0;
}

async function fetchPage() {
  const late = fetchTurn();
  const wanted = () => ({ ...fc.hand(), size: board.capacity(), label: JSON.parse(parts.dish.value || "null") });
  const fetched = await fc.persist(() => fc.call("page", wanted()), (error) => sheet.busy && sheet.say(error.message, true));
  if (!late()) fc.hands.upcoming = fetched.page.tiles.map((tile) => tile.id);
  const examples = fetched.page.examples.map((id) => Object.assign(fc.photo(id), { onclick: () => fc.zoom(id) }));
  return { ...fetched.page, tiles: await fc.Board.decode(fetched.page.tiles), exampleImages: examples };
}

async function load(prefetched) {
  const late = turn();
  sheet.busy = true;
  let next = await prefetched;
  // It was fetched too early if it is empty, or if the server was away and it has no photo to show.
  if (!next?.tiles.some((tile) => !tile.broken)) {
    [fc.hands.confirm, fc.hands.upcoming] = [[], []];
    await fc.outbox.sent;
    if (!late()) next = await fetchPage();
  }
  if (late()) return;
  show(next);
  if (sheet.history.length) turnedAt = performance.now();
}

function show({ exampleImages, ...next }, marks) {
  const late = turn();
  const sorting = next.method === "sort";
  page = next;
  [fc.hands.confirm, fc.hands.upcoming] = [page.tiles.map((tile) => tile.id), []];
  Object.assign(sheet.root.dataset, { label: page.label ?? "", method: page.method });
  const question = sorting ? ["What are these? ", make("small", {}, "They measure accuracy, so nothing is suggested.")] : page.label ? ["Are these all ", make("strong", {}, display(page.label)), "?"] : ["Is each name right? ", make("small", {}, "These photos teach the suggester most.")];
  parts.question.replaceChildren(...(page.tiles.length ? question : []));
  parts.examplesTitle.textContent = page.examples.length ? `Confirmed as ${display(page.label)}` : "";
  parts.examples.replaceChildren(...(exampleImages ?? page.examples.map((id) => fc.photo(id))));
  parts.description.textContent = fc.state.classes.find(({ label }) => label === page.label)?.description ?? "";
  parts.paletteTitle.textContent = sorting ? "Name them" : "A wrong one is…";
  parts.empty.hidden = true;
  board.pickedNote = sorting ? "" : page.label ? `not ${display(page.label)}` : "wrong";
  board.show(page.tiles.map((tile) => ({ ...tile, note: display(tile.suggested ?? "") })), marks);
  keepDraft();
  describe();
  sheet.say(page.tiles.length ? HINTS[page.method] : "");
  sheet.busy = false;
  if (page.tiles.length) {
    upcoming = page.is_warm_up ? null : fetchPage();
  } else {
    sheet.showNoWork("Decide", fc.state.singles);
    setTimeout(() => late() || load(), 4000);
  }
}

function describe() {
  const named = board.marks.size - board.picked().length;
  const rest = board.unmarked().filter((index) => !page.tiles[index].broken).length;
  const sorting = page.method === "sort";
  parts.confirmText.textContent = sorting ? `Save ${named} of ${page.tiles.length}` : board.marks.size ? `Confirm the other ${rest}` : `Confirm all ${rest}`;
  parts.view.disabled = board.cursor === null;
  parts.undo.disabled = !sheet.history.length && !board.past.length;
}

// On a grid, earlier marks may be wrong in other ways, so a label goes to the last click or drag alone.
function targets() {
  if (page.method === "grid") return board.latest;
  const rest = board.unmarked().filter((index) => board.seen(index));
  return board.picked().length ? board.picked() : rest.length ? rest : board.latest;
}

function give(label) {
  if (!ready()) return;
  if (!targets().length) sheet.say("First click the photo that is wrong.", true);
  else if (label === page.label) board.clear(targets());
  else board.give(label, (board.latest = targets()));
}

// On a grid, each tile of the last click or drag takes its own suggestion of that rank.
function digit(key) {
  if (!ready()) return;
  if (page.method === "sort") return fc.state.classes[key - 1] && give(fc.state.classes[key - 1].label);
  board.giveChoices(key - 2, targets());
}

function answers() {
  return page.tiles.flatMap(({ id, check, suggested }, index) => {
    const [label, marked] = [board.marks.get(index), board.marks.has(index)];
    if (page.method === "sort") return label ? [{ id, label }] : [];
    if (!marked && !board.seen(index)) return [];
    return [{ id, check, suggested: suggested ?? page.label, label: label ?? suggested ?? page.label, verdict: marked && !label ? "is_not" : "is" }];
  });
}

function confirm() {
  if (!ready() || performance.now() - turnedAt < GLANCE_MS) return;
  const [given, done, marks] = [answers(), page, board.saved()];
  if (!given.length) return page.method === "sort" ? sheet.say("Name some of these first.", true) : load();
  const takeBack = fc.outbox.answer(page.method, given);
  board.marks.clear();
  keepDraft();
  sheet.did(() => {
    turnedAt = -Infinity;
    show(done, marks);
    takeBack();
  });
  load(upcoming);
}

fc.palette(parts.palette, give);
sheet.showProgress();
sheet.showUnknownNames();
fc.on("state", () => {
  const { grids, held_out } = fc.state;
  const choices = [...grids.map(([label, count]) => [label, `${display(label)} (${count})`]), ...(held_out ? [["", `Held-out photos (${held_out})`]] : [])];
  fc.setOptions(parts.dish, [["", "Most useful first"], ...choices.map(([label, text]) => [JSON.stringify(label), text])]);
});
parts.dish.onpointerdown = parts.dish.onkeydown = (event) => (menuClicked = event.type === "pointerdown");
parts.dish.onchange = async () => {
  if (menuClicked) parts.dish.blur(); // Or the menu would take the next keys.
  if (!board.marks.size) return load();
  await upcoming;
  fc.hands.upcoming = [];
  upcoming = fetchPage();
  sheet.say("That comes after this page, which has your marks on it.");
};
