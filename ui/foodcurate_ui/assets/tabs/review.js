const { make, display } = fc;
const GLANCE_MS = 250;
// Each queue's title, what it asks, and what its being empty means.
const QUEUES = {
  disagreements: ["Disagreements", "People, or the labels of copies, disagree. Click the right label. Your verdict is final.", "Nobody disagrees"],
  "sent-back": ["Sent back", "A new or nested class may claim these. Where it does, click its name on the photo.", "No new class claims any label"],
  suspects: ["Likely wrong", "The least certain labels, the worst first. Many may be right. Where the name on top fits better, click it.", "No label looks wrong"],
  duplicate: ["Copies", "Each copy, beside the photo that was kept for it. They share one label.", "No copies were found"],
  rejected: ["Set aside", "Nothing is deleted. A restored photo goes back to be labelled.", "Nothing was set aside"],
};
const turn = fc.turns();
let queue = null;
let cases = []; // From the first on screen.
let [start, total] = [0, 0]; // Of a list of photos that were set aside.
let shownAt = -Infinity;

const board = new fc.Board(element.querySelector(".board"), { onChange: () => (fc.remember(`review ${queue}`, board.marks.size && board.saved()), describe()) });
const sheet = new fc.Sheet(element, {
  keys: [
    [["Enter"], "Save the verdicts, and keep the other labels as they are", save],
    ...board.keys("Pick a photo"),
    [["1", "2", "3"], "Each picked photo's first, second or third choice", (key) => sheet.busy || board.giveChoices(key - 1, targets())],
    ...fc.labelKeys(() => sheet, give, () => targets().length),
    [["s"], "Next page, with no verdict", next],
    [["q"], "Next queue", () => open(Object.keys(QUEUES)[(Object.keys(QUEUES).indexOf(queue) + 1) % Object.keys(QUEUES).length])],
  ],
  onShow: () => (fc.state.admin ? open(board.marks.size ? queue : null) : refuse()),
  undoFirst: () => !sheet.busy && board.undoMark(),
});
const { parts } = sheet;
const isList = () => ["duplicate", "rejected"].includes(queue);
const targets = () => (board.picked().length ? board.picked() : board.latest);

function refuse() {
  sheet.showEmpty("An admin reviews", "Disagreements and doubtful labels are settled here.", ["Confirm", "Go to Confirm"]);
  sheet.busy = false;
}

async function showCounts() {
  const counts = await fc.call("review/counts");
  queue ??= ["disagreements", "sent-back"].find((name) => counts[name]) ?? "suspects";
  if (!parts.queues.children.length) {
    parts.queues.append(...Object.keys(QUEUES).map((name) => make("button", { dataset: { queue: name }, onclick: () => open(name) })));
  }
  for (const button of parts.queues.children) {
    const name = button.dataset.queue;
    button.textContent = QUEUES[name][0] + (name in counts ? ` (${counts[name].toLocaleString()})` : "");
    button.ariaPressed = name === queue;
    if (name === queue) button.scrollIntoView({ block: "nearest", inline: "nearest" });
  }
}

async function open(name, from = 0) {
  const late = turn();
  [queue, start] = [name, from];
  sheet.busy = true;
  await fc.outbox.sent;
  await sheet.attempt(async () => {
    await showCounts();
    const found = await (isList() ? fc.call("review/aside", { state: queue, start }) : fc.call("review/cases", { queue }));
    if (late()) return;
    parts.about.textContent = QUEUES[queue][1];
    parts.list.hidden = !isList();
    parts.board.hidden = parts.side.hidden = parts.save.hidden = parts.view.hidden = isList();
    await (isList() ? showList(found) : showCases(found, fc.recall(`review ${queue}`) ?? []));
  });
}

function showWhether(any) {
  parts.empty.hidden = true;
  if (!any) sheet.showEmpty(QUEUES[queue][2], "There is nothing to do in this queue.", ["Confirm", "Go on labelling"]);
  sheet.busy = false;
}

async function showCases(list, marks = []) {
  const late = turn();
  sheet.busy = true;
  const marked = new Set(marks.map(([id]) => id));
  const first = list.slice(0, board.capacity());
  cases = first.filter(({ id }) => marked.has(id)).length === marked.size ? list : list.toSorted((a, b) => marked.has(b.id) - marked.has(a.id));
  // A lone choice is on the tile already, and says what the reason would.
  const note = ({ label, reason, choices }) => display([label, !(label && choices.length === 1) && reason.replaceAll("; ", "\n")].filter(Boolean).join("\n"));
  const tiles = await fc.Board.decode(cases.slice(0, board.capacity()).map((each) => ({ ...each, note: note(each) })));
  if (late()) return;
  board.show(tiles, marks);
  shownAt = performance.now();
  describe();
  showWhether(tiles.length);
}

function verdicts() {
  return board.tiles.flatMap(({ id, label }, index) => {
    const verdict = board.marks.has(index) ? board.marks.get(index) : board.seen(index) && label;
    return verdict ? [{ id, label: verdict, suggested: label }] : [];
  });
}

function describe() {
  const named = board.marks.size - board.picked().length;
  const kept = board.unmarked().filter((index) => board.tiles[index].label).length;
  parts.saveText.textContent = kept ? `${named ? `Save ${named}, keep` : "Keep all"} ${kept}` : `Save ${named}`;
  parts.view.disabled = board.cursor === null;
  parts.next.disabled = cases.length <= board.tiles.length;
  parts.undo.disabled = !sheet.history.length && !board.past.length;
}

function give(label) {
  if (label && !sheet.busy && !isList()) board.give(label, targets());
}

function save() {
  if (sheet.busy || isList() || performance.now() - shownAt < GLANCE_MS) return;
  const [given, before, marks, name] = [verdicts(), cases, board.saved(), queue];
  if (!given.length) return board.tiles.length && sheet.say("Choose a label for some of these first.", true);
  const takeBack = fc.outbox.answer("review", given);
  fc.remember(`review ${queue}`, null);
  sheet.did(() => (takeBack(), fc.remember(`review ${name}`, marks), open(name)));
  sheet.say(`${fc.count(given.length, "verdict")}.`);
  const rest = before.filter((each) => !given.some(({ id }) => id === each.id));
  if (!rest.length) return open(queue);
  showCases(rest);
  fc.outbox.sent.then(() => sheet.attempt(showCounts));
}

function next() {
  if (sheet.busy) return;
  if (isList()) return open(queue, start + parts.list.children.length < total ? start + parts.list.children.length : 0);
  if (board.marks.size) return sheet.say("Save or undo your marks first.", true);
  showCases([...cases.slice(board.tiles.length), ...cases.slice(0, board.tiles.length)]);
}

function showList(found) {
  const figure = (id, caption) => make("figure", {}, make("button", { ariaLabel: "View", onclick: () => fc.zoom(id) }, fc.photo(id)), make("figcaption", {}, caption));
  total = found.total;
  board.show([]);
  parts.next.disabled = total <= found.photos.length;
  parts.list.dataset.state = queue;
  parts.list.replaceChildren(
    ...found.photos.map((photo) => {
      const figures = photo.kept
        ? [figure(photo.id, `copy, ${photo.width} × ${photo.height}`), figure(photo.kept, `kept, ${photo.kept_width} × ${photo.kept_height}`)]
        : [figure(photo.id, photo.reason)];
      const button = fc.button(photo.kept ? "Not a copy: restore" : "Restore", () => restore(photo, button));
      button.disabled = photo.reason === "unreadable";
      return make("article", { dataset: { id: photo.id } }, make("div", { className: "row" }, ...figures), button);
    }),
  );
  parts.list.scrollTop = 0;
  showWhether(total);
}

async function restore({ id, reason }, button) {
  const [name, text] = [queue, button.textContent];
  const label = reason === "labelled junk" && (await fc.pickLabel(sheet));
  if (reason === "labelled junk" && (!label || label === "junk")) return;
  Object.assign(button, { disabled: true, textContent: "Restoring…" });
  const takeBack = label
    ? fc.outbox.answer("review", [{ id, label }])
    : await sheet.attempt(() => fc.call("review/restore", { id }).then((before) => () => fc.call("review/undo-restore", before)));
  Object.assign(button, { disabled: !!takeBack, textContent: takeBack ? "Restored" : text });
  if (!takeBack) return;
  [start, total] = [start - 1, total - 1]; // The photos after it have moved up.
  sheet.did(async () => (await takeBack(), open(name)));
  fc.outbox.sent.then(() => sheet.attempt(showCounts));
}

fc.palette(parts.palette, give);
