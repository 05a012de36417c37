const { make, display } = fc;
const turn = fc.turns();
let plates = []; // Each photo's prediction, with the dish, serving and count that the user chose.

const sheet = new fc.Sheet(element, { keys: [[["u"], "Choose photos", () => parts.files.click()]], onShow: show });
const { parts } = sheet;

function change(next) {
  const before = plates;
  sheet.did(() => ((plates = before), show()));
  plates = next;
  return show();
}

async function add(files) {
  for (const file of files) {
    sheet.say(`Looking at ${file.name}…`);
    const row = await fc.sendPhoto("try", file).catch((error) => ({ error: error.message }));
    if (row.error) {
      sheet.say(`${file.name}: ${row.error}`, true);
      await fc.pause(file === files.at(-1) ? 0 : 3000);
      continue;
    }
    sheet.say();
    await change([...plates, { ...row, name: file.name, dish: row.verdict === "dish" ? row.label : null, serving: null, count: 1 }]);
  }
}

async function show() {
  const late = turn();
  const meal = await sheet.attempt(() => fc.call("meal", { items: plates.map(({ dish, serving, count }) => [dish, serving, count]) }));
  if (late() || !meal) return;
  const controls = () => [...parts.plates.querySelectorAll("button, select, input")];
  const focused = controls().indexOf(document.activeElement);
  parts.total.textContent = plates.length ? meal.total : "";
  parts.note.textContent = plates.length ? meal.note : "";
  parts.plates.replaceChildren(...plates.map((plate, index) => card(plate, meal.items[index])));
  controls()[focused]?.focus();
  parts.empty.hidden = true;
  if (!plates.length) sheet.showEmpty("What is on the plate?", "Choose or drop photos to get each dish, its calories, and the day's total.");
}

function card(plate, { servings, amounts, source, note, match }) {
  const set = (values) => change(plates.map((each) => (each === plate ? { ...plate, ...values } : each)));
  const dishes = plate.top.map(({ label, confidence }) =>
    make("button", { ariaPressed: label === plate.dish, onclick: () => set({ dish: label, serving: null }) }, plate.verdict === "dish" ? `${display(label)} ${fc.percent(confidence)}` : display(label)),
  );
  const count = make("input", { type: "number", min: 0.1, max: 1000, step: "any", required: true, value: plate.count, ariaLabel: "How many" });
  const serving = make("select", { ariaLabel: "Serving", onchange: () => set({ serving: serving.value }) }, ...servings.map((name) => new Option(name, name, false, name === plate.serving)));
  count.onchange = () => count.reportValidity() && set({ count: Number(count.value) });
  const details = make(
    "div",
    {},
    !plate.dish && make("h2", {}, plate.note),
    make("div", { className: "palette" }, ...dishes),
    servings.length > 0 && make("div", { className: "row" }, count, "×", serving),
    amounts && make("h2", {}, amounts),
    make("p", { className: "hint" }, source ? `${source}${match === "proposed" ? " (a proposed match)" : ""}` : note),
    make("div", { className: "row" }, plate.dish && fc.button("Change the match", () => rematch(plate.dish), "admin"), fc.button("Remove", () => change(plates.filter((each) => each !== plate)))),
  );
  return make("article", { className: "card plate" }, make("img", { src: plate.preview, alt: plate.name }), details);
}

async function rematch(dish) {
  const OTHERS = [["auto", "Let foodcurate propose"], ["recipes", "Use the crawled recipes"], ["none", "No figures"]];
  const search = async (text) => {
    const foods = text.trim() ? await sheet.attempt(() => fc.call("foods", { text })) : [];
    return [...(foods ?? []).map(({ food_id, food }) => [String(food_id), food]), ...OTHERS];
  };
  const food = await fc.pick("Search the imported foods", search, display(dish));
  const match = async (wanted) => {
    const before = await fc.call("foods/match", wanted);
    plates = plates.map((plate) => (plate.dish === dish ? { ...plate, serving: null } : plate));
    await show();
    return before;
  };
  const before = food && (await sheet.attempt(() => match({ dish, food })));
  if (before) sheet.did(() => match(before));
}

fc.takeFiles(sheet.root, [parts.files, parts.camera], add);
parts.takePhoto.onclick = () => parts.camera.click();
