const { make, display } = fc;
let classes = [];

const sheet = new fc.Sheet(element, { keys: [[["n"], "Add a class", () => fc.state.admin && edit(null)]], onShow: load });

async function load() {
  await fc.outbox.sent;
  classes = (await sheet.attempt(() => fc.call("classes"))) ?? classes;
  const row = (entry) => [
    make(entry.group ? "strong" : "span", { style: `padding-left: ${1.2 * entry.depth}em` }, display(entry.name)),
    entry.labelled.toLocaleString(),
    make("span", { className: "wide" }, entry.group ? "group" : entry.target.toLocaleString()),
    make("span", { className: "wide" }, entry.aliases.join(", ")),
    make("span", { className: "wide" }, entry.description),
    make(
      "div",
      { className: "row admin" },
      make("button", { ariaLabel: `Edit ${entry.name}`, onclick: () => edit(entry) }, "Edit"),
      make("button", { ariaLabel: `Merge ${entry.name}`, onclick: () => merge(entry) }, "Merge"),
    ),
  ];
  const wide = (text) => make("span", { className: "wide" }, text);
  sheet.parts.table.replaceChildren(fc.table(["Class", "Labelled", wide("Target"), wide("Aliases"), wide("Description"), ""], classes.map(row)));
  await showUnnamedClusters();
  sheet.busy = false;
}

async function showUnnamedClusters() {
  const clusters = (await sheet.attempt(() => fc.call("classes/clusters"))) ?? [];
  const advice = "Edit each to give it an English alias or a few example photos, or name these clusters. Click a photo to leave it out.";
  sheet.parts.unknown.hidden = !fc.state.unknown_names;
  sheet.parts.unknown.replaceChildren(make("h2", {}, fc.state.unknown_names), make("p", { className: "hint" }, advice), make("div", { className: "unnamed" }, ...clusters.map(buildClusterRow)));
}

function buildClusterRow({ photos }) {
  const toggles = photos.map((id, index) => make("label", {}, make("input", { type: "checkbox", checked: true, value: id, ariaLabel: `Photo ${index + 1}` }), fc.photo(id)));
  const nameCluster = async () => {
    const ids = toggles.filter((toggle) => toggle.firstChild.checked && toggle.lastChild.naturalWidth).map((toggle) => toggle.firstChild.value);
    const label = ids.length && (await fc.pickLabel(sheet));
    if (!label) return;
    const revertLabels = fc.outbox.answer("selection", ids.map((id) => ({ id, label })));
    row.hidden = true;
    sheet.did(() => ((row.hidden = false), revertLabels()));
    sheet.say(`${fc.count(ids.length, "photo")} labelled ${display(label)}.`);
  };
  const row = make("div", { className: "row" }, ...toggles, fc.button("Name these", nameCluster));
  return row;
}

async function uploadExamples(files) {
  const { author = "", licence = "" } = fc.recall("contributor") ?? {};
  const ids = [];
  for (const file of files) ids.push((await fc.sendPhoto(`upload?${new URLSearchParams({ name: file.name, author, licence, split: "train" })}`, file)).id);
  return ids;
}

async function change(path, body, done) {
  const changed = await fc.changeClasses(sheet, path, body, done);
  if (changed) await load();
  return changed;
}

async function merge({ name }) {
  const others = classes.filter((entry) => entry.name !== name);
  const search = (text) => others.filter((entry) => display(entry.name).toLowerCase().includes(text.toLowerCase().trim())).map((entry) => [entry.name, display(entry.name)]);
  const into = await fc.pick(`Merge ${display(name)} into…`, search);
  if (into) change("remove", { name, into }, `Merged ${display(name)} into ${display(into)}.`);
}

function edit(entry) {
  const field = (text, control) => make("label", {}, text, control);
  const name = make("input", { value: entry?.name ?? "", required: true, maxLength: 80 });
  const aliases = make("textarea", { value: entry?.aliases.join("\n") ?? "", rows: 3 });
  const description = make("textarea", { value: entry?.description ?? "", rows: 2, maxLength: 1000 });
  const target = make("input", { type: "number", min: 0, value: entry?.target ?? "" });
  const parents = classes.filter((other) => other !== entry).map((other) => new Option(display(other.name), other.name, false, other.name === entry?.parent));
  const parent = make("select", {}, new Option("Nothing: top level", ""), ...parents);
  const exampleFiles = make("input", { type: "file", accept: "image/*", multiple: true });
  const failure = make("p", { className: "failure", role: "alert" });
  const finish = async (...request) => {
    form.inert = true;
    if (await change(...request)) dialog.close();
    failure.textContent = sheet.parts.message.textContent;
    form.inert = false;
  };
  const onsubmit = async (event) => {
    event.preventDefault();
    const settings = { aliases: aliases.value.split("\n").map((alias) => alias.trim()).filter(Boolean), description: description.value.trim(), parent: parent.value || null };
    if (target.value !== String(entry?.target ?? "")) settings.target = target.value ? Number(target.value) : null;
    form.inert = true;
    const examples = await uploadExamples(exampleFiles.files).catch((error) => void (failure.textContent = error.message));
    form.inert = false;
    if (examples) finish("save", { name: name.value.trim(), was: entry?.name ?? null, settings, examples }, `${entry ? "Changed" : "Added"} ${display(name.value)}.`);
  };
  const remove = entry && !entry.labelled && fc.button("Remove", () => finish("remove", { name: entry.name }, `Removed ${display(entry.name)}.`));
  const form = make(
    "form",
    { className: "fields", onsubmit },
    field("Name", name),
    field("Other names, one a line", aliases),
    field("Description, shown to annotators", description),
    !entry?.group && field("Example photos, which get this label", exampleFiles),
    field("Nested under", parent),
    field("Labelled photos wanted", target),
    failure,
    make("div", { className: "row" }, make("button", { className: "primary" }, "Save"), fc.button("Cancel", () => dialog.close()), remove),
  );
  const dialog = fc.dialog("form", form);
}

fc.on("classes", () => sheet.visible && load());
