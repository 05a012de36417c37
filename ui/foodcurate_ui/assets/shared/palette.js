// Every label as a button, in alphabetical order, so that any is one click away.
fc.palette = (node, choose) =>
  fc.on("classes", () => {
    const MAX_BUTTONS = 120; // The type-ahead reaches the rest.
    const labels = [...fc.state.classes.slice(0, MAX_BUTTONS), { label: "other_food" }, { label: "junk" }];
    node.replaceChildren(
      ...labels.map(({ label, description = "" }, index) =>
        fc.make(
          "button",
          { title: description, tabIndex: -1, dataset: { label }, onclick: () => choose(label) },
          index < Math.min(9, fc.state.classes.length) && fc.make("kbd", {}, index + 1),
          fc.display(label),
        ),
      ),
      ...(fc.state.classes.length > MAX_BUTTONS ? [fc.make("button", { tabIndex: -1, dataset: { key: "d" } }, "More…")] : []),
    );
  });

// The keys that give a label, for a Sheet.
fc.labelKeys = (sheet, choose, ready = () => true) => [
  [["d"], "Any dish, by typing. An admin can add a new one.", async () => ready() && fc.pickLabel(sheet()).then((label) => label && choose(label))],
  [["o"], "Other food", () => choose("other_food")],
  [["j"], "Junk", () => choose("junk")],
];
fc.DIGITS = [..."123456789"];
