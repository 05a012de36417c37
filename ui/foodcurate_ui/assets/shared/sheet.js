// What every tab has: keys, undo, a line for messages, the state of saving, and help.
fc.Sheet = class {
  // `keys` holds rows of [keys, what they do, action]. An action is given the key that ran it.
  constructor(element, { keys = [], onShow = () => {}, onHide = () => {}, undoFirst = () => false }) {
    this.root = element.querySelector(".sheet");
    this.keys = [
      ...keys,
      [["z"], "Undo", () => undoFirst() || this.undo()],
      [["[", "]"], "Previous or next tab", (key) => fc.stepTab(key === "[" ? -1 : 1)],
      [["?"], "This help", () => fc.help(this.keys)],
    ];
    this.history = [];
    this.addFooter();
    this.parts = fc.parts(this.root);
    this.bindKeys();
    let shown = false;
    new ResizeObserver(() => shown !== this.visible && ((shown = this.visible) ? onShow() : onHide())).observe(this.root);
  }

  get visible() {
    return !!this.root.offsetParent;
  }

  get busy() {
    return this.root.ariaBusy !== "false";
  }

  set busy(value) {
    this.root.ariaBusy = value;
  }

  addFooter() {
    const { make } = fc;
    const status = make("span", { className: "status", role: "status" });
    const message = make("span", { className: "hint", role: "status", dataset: { part: "message" } });
    const undo = make("button", { disabled: true, dataset: { key: "z", part: "undo" } }, "Undo", make("kbd", {}, "Z"));
    const who = fc.state.logged_in && make("span", { className: "wide" }, fc.state.name);
    this.root.querySelector(":scope > footer").append(undo, message, status, make("button", { dataset: { key: "?" }, ariaLabel: "Keys and account" }, who, "?"));
    fc.on("saving", () => {
      const { state, text, refused } = fc.outbox.status;
      status.dataset.state = state;
      status.replaceChildren(text, ...(refused ? [fc.button("Discard these answers", () => fc.outbox.discard(refused))] : []));
    });
  }

  bindKeys() {
    const run = (key) => this.keys.find(([keys]) => keys.includes(key))?.[2];
    document.addEventListener("keydown", (event) => {
      const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
      if (key === "Escape" && event.target.matches?.(".sheet :is(input, select)")) return event.target.blur();
      const typing = event.target.closest?.("input:not([type=checkbox], [type=file]), textarea, select") || document.querySelector("dialog[open]");
      const pressing = ["Enter", " "].includes(key) && event.target.matches?.(":is(button, a, input):focus-visible:not([role=tab][aria-selected=true])");
      const shortcut = !event.getModifierState("AltGraph") && (event.altKey || ((event.ctrlKey || event.metaKey) && key !== "z"));
      if (!this.visible || typing || pressing || shortcut || !run(key)) return;
      event.preventDefault();
      event.stopImmediatePropagation();
      // Whoever uses these keys has left the focused button, which would take their next Enter or Space.
      event.target.blur?.();
      // A held key must not answer for photos that nobody has looked at.
      if (!event.repeat || key.startsWith("Arrow")) run(key)(key, event);
    }, true);
    this.root.addEventListener("click", (event) => {
      const button = event.target.closest("button");
      if (event.detail) button?.blur(); // Or the next Enter would press it again.
      if (button?.dataset.key) run(button.dataset.key)(button.dataset.key, event);
    });
  }

  did(revert) {
    this.history.push(revert);
    if (this.history.length > 100) this.history.shift();
    this.parts.undo.disabled = false;
  }

  async undo() {
    const revert = this.history.pop();
    this.parts.undo.disabled = !this.history.length;
    if (!revert) return;
    try {
      await revert();
      this.say("Undone.");
    } catch (error) {
      if (!error.refused) this.did(revert); // Or trying again would undo the step before.
      this.say(error.message, true);
    }
  }

  say(text = "", failed = false) {
    this.parts.message.textContent = text;
    this.parts.message.classList.toggle("failure", failed);
  }

  // Shows the failure, and gives undefined for it. Word that the server is away goes once it is back.
  async attempt(action) {
    try {
      const result = await action();
      if (this.parts.message.textContent === this.outage) this.say();
      return result;
    } catch (error) {
      this.outage = error.refused ? null : error.message;
      this.say(error.message, true);
    }
  }

  // Each of `ways` is a tab to go on to, and the words on its button.
  showEmpty(title, advice, ...ways) {
    const buttons = ways.map(([tab, text]) => fc.button(text, () => fc.openTab(tab), "primary"));
    const fresh = [fc.make("h2", {}, title), fc.make("p", {}, advice), ...buttons];
    const { empty } = this.parts;
    if (empty.textContent !== fresh.map((part) => part.textContent).join("")) empty.replaceChildren(...fresh);
    empty.hidden = false;
  }

  // For Confirm and Decide. `waiting` more can be labelled in `otherTab`.
  showNoWork(otherTab, waiting) {
    const { active, labelled, uncurated, conflicts, admin } = fc.state;
    if (waiting) this.showEmpty("Nothing is left here", `${waiting.toLocaleString()} more to label.`, [otherTab, `Go to ${otherTab}`]);
    else if (uncurated) this.showEmpty("New photos are being curated", "They appear here when they are ready.");
    else if (!active) this.showEmpty("No photos yet", "Start a crawl, upload some, or run foodcurate import FOLDER.", ["Add photos", "Add photos"]);
    else if (conflicts && admin) this.showEmpty("Only disagreements are left", `${fc.count(conflicts, "photo")} got different labels.`, ["Review", "Go to Review"]);
    else if (labelled < active) this.showEmpty("Nothing is left for you", "The rest is in other hands, or waits for a reviewer.", ["Add photos", "Add photos"]);
    else this.showEmpty("Every photo is labelled", "Retrain and download the dataset, or bring in more.", ["Progress", "Go to Progress"], ["Add photos", "Add photos"]);
  }

  showUnknownNames() {
    const notice = fc.make("p", { className: "hint", dataset: { part: "unknownNames" } });
    const link = fc.make("a", { href: "#", onclick: (event) => (event.preventDefault(), fc.openTab("Classes")) }, "See what helps.");
    this.root.querySelector(":scope > header").after(notice);
    fc.on("state", () => {
      notice.hidden = !fc.state.unknown_names;
      notice.replaceChildren(`${fc.state.unknown_names} `, link);
    });
  }

  showProgress() {
    fc.on("state", () => {
      const { labelled, active, uncurated } = fc.state;
      this.parts.progress.replaceChildren(
        fc.make("progress", { max: active || 1, value: labelled, ariaLabel: "Photos labelled" }),
        `${labelled.toLocaleString()} of ${active.toLocaleString()} labelled${uncurated ? ` (${uncurated.toLocaleString()} being curated)` : ""}`,
      );
    });
  }
};

// On a narrow screen, Gradio moves some tabs into a menu.
fc.tabButton = (title) => [...document.querySelectorAll("[role=tab], .overflow-dropdown button")].find((tab) => tab.textContent.trim() === title);
fc.openTab = (title) => fc.tabButton(title).click();
fc.stepTab = (step) => {
  const current = [...document.querySelectorAll(".sheet")].find((sheet) => sheet.offsetParent);
  const index = fc.TABS.findIndex(([name]) => current.closest(`#${name}`));
  fc.openTab(fc.TABS.at((index + step) % fc.TABS.length)[1]);
};
