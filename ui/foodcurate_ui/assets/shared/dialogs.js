// Dialogs: the type-ahead, the full photo, and help.
fc.dialog = (className, ...children) => {
  const dialog = fc.make("dialog", { className: `fc ${className}` }, ...children);
  dialog.addEventListener("click", (event) => event.target === dialog && dialog.close());
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
};

// `search` turns typed text into rows of [value, text]. Resolves to the chosen value, or to null on Escape.
fc.pick = (placeholder, search, typed = "") =>
  new Promise((resolve) => {
    const { make } = fc;
    const input = make("input", { placeholder, value: typed, ariaLabel: placeholder, autocomplete: "off" });
    const list = make("ul", { role: "listbox" });
    const dialog = fc.dialog("picker", input, list);
    const turn = fc.turns();
    const finish = (value) => (resolve(value), dialog.close());
    let matches = [];
    let cursor = 0;

    function render() {
      cursor = Math.max(0, Math.min(cursor, matches.length - 1));
      list.replaceChildren(...matches.map(([value, text], index) => make("li", { role: "option", ariaSelected: index === cursor, onclick: () => finish(value) }, text)));
      list.children[cursor]?.scrollIntoView({ block: "nearest" });
    }

    input.oninput = async () => {
      const late = turn();
      const found = await search(input.value);
      if (!late()) ([matches, cursor] = [found, 0]), render();
    };
    input.onkeydown = (event) => {
      const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (step) (cursor += step), render();
      if (event.key === "Enter" && !event.isComposing && matches.length) finish(matches[cursor][0]);
      if (step || event.key === "Enter") event.preventDefault();
    };
    dialog.addEventListener("close", () => resolve(null));
    input.oninput();
  });

// Asks for a label by name or alias. An admin may add a class on the spot.
fc.pickLabel = async (sheet, typed = "") => {
  const plain = (text) => fc.display(text).normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase().trim();
  const labels = [...fc.state.classes, { label: "other_food", aliases: [] }, { label: "junk", aliases: [] }];
  const chosen = await fc.pick("Type a dish", (text) => {
    const accented = (name) => fc.display(name).normalize("NFKC").toLowerCase().trim();
    const exact = (name) => accented(name) === accented(text);
    const rank = ({ label, aliases }) => ([label, ...aliases].some(exact) ? 0 : [label, ...aliases].some((name) => plain(name) === plain(text)) ? 1 : plain(label).startsWith(plain(text)) ? 2 : 3);
    const fitting = labels.filter(({ label, aliases }) => [label, ...aliases].some((name) => plain(name).includes(plain(text))));
    const rows = fitting.sort((a, b) => rank(a) - rank(b)).slice(0, 200).map(({ label }) => [label, fc.display(label)]);
    const isNew = fc.state.admin && plain(text) && !labels.some(({ label }) => exact(label));
    return isNew ? [...rows, [{ name: text.trim() }, `Add the class “${text.trim()}”`]] : rows;
  }, typed);
  if (!chosen?.name) return chosen;
  // A slip of the fingers must not make a class.
  if (!(await fc.pick(`Add “${chosen.name}” as a new class?`, () => [[true, "Add it"], [false, "Cancel"]]))) return null;
  // This takes a while. Whoever leaves the dialog may move on to other photos, so then none gets the label.
  const waiting = fc.dialog("", fc.make("p", { role: "status" }, `Adding “${chosen.name}”…`));
  const added = (await fc.changeClasses(sheet, "save", chosen, `Added ${chosen.name}.`)) && waiting.open;
  waiting.close();
  return added && chosen.name;
};

fc.changeClasses = (sheet, path, body, done) =>
  sheet.attempt(async () => {
    await fc.outbox.sent;
    sheet.say("Changing the classes…");
    const { change, sent_back, examples } = await fc.call(`classes/${path}`, body);
    if (examples) done += ` ${examples}`;
    if (change.unlabelled_count) done += ` ${fc.count(change.unlabelled_count, "label")} taken away, since a group is not a label.`;
    sheet.did(async () => (await fc.outbox.sent, await fc.call("classes/undo", change), fc.changes.dispatchEvent(new Event("classes"))));
    sheet.say(sent_back ? `${done} ${fc.count(sent_back, "label")} now in Review.` : done);
    return true;
  });

fc.describeOrigin = ({ source, page, location, author, licence, caption, columns = {} }) => {
  const { make } = fc;
  const link = /^https?:\/\//i.test(page ?? "") ? make("a", { href: page, target: "_blank", rel: "noopener noreferrer" }, page) : location;
  const values = Object.entries(columns).map(([name, value]) => `${name}: ${value}`).join(" · ");
  return make("p", {}, caption && make("strong", {}, `${caption} `), link, ` · ${source} · ${author ?? "author unknown"} · licence: ${licence}`, values && make("br"), values);
};

fc.zoom = async (id) => {
  const origins = fc.make("div", { className: "origins" });
  const dialog = fc.dialog("zoom", fc.photo(id, true), origins);
  dialog.firstChild.onclick = () => dialog.close();
  dialog.addEventListener("keydown", (event) => ["v", " "].includes(event.key.toLowerCase()) && (event.preventDefault(), dialog.close()));
  origins.append(...(await fc.call("origins", { id }).catch(() => [])).slice(0, 5).map(fc.describeOrigin));
};

fc.help = (keys) => {
  const { make } = fc;
  const NAMES = { " ": "Space", ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓" };
  const name = (key) => make("kbd", {}, NAMES[key] ?? (key.length === 1 ? key.toUpperCase() : key));
  const rows = keys.map(([list, does]) => [make("span", {}, ...(list.length > 4 ? [name(list[0]), "…", name(list.at(-1))] : list.map(name))), does]);
  const logOut = () => fc.call("logout").then(fc.logInAgain);
  const dialog = fc.dialog("help", fc.table(["Key", "Does"], rows), make("p", {}, fc.button("Close", () => dialog.close()), fc.state.logged_in && fc.button(`Log out ${fc.state.name}`, logOut)));
};
