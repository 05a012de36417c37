// Answers wait here, in order, until the server has them on disk. They outlive a reload, and the
// server counts a request once however often it is sent.
fc.outbox = {
  TIMEOUT_MS: 30_000, // A connection that was dropped may never say so.
  entries: [],
  clock: 0,
  sent: Promise.resolve(),
  status: { state: "", text: "" },

  open() {
    // One key for each entry, so that two windows never overwrite each other's.
    const keys = Object.keys(localStorage).filter((key) => key.startsWith(fc.storageKey("outbox "))).sort();
    this.entries = keys.map((key) => ({ key, body: JSON.parse(localStorage[key]) }));
    if (keys.length) this.sent = this.flush();
    addEventListener("beforeunload", (event) => this.entries.length && !fc.leaving && event.preventDefault());
  },

  photos() {
    return this.entries.flatMap(({ body }) => (body.answers ?? []).map((answer) => answer.id));
  },

  // Returns a function that takes the answers back.
  answer(method, answers) {
    const request = fc.token();
    this.add({ request, method, answers });
    return () => this.add({ request, method: "undo" });
  },

  add(body) {
    this.clock = Math.max(this.clock + 1, Date.now());
    const key = fc.storageKey(`outbox ${this.clock} ${fc.token()}`);
    localStorage[key] = JSON.stringify(body);
    this.entries.push({ key, body });
    if (this.entries.length === 1) this.sent = this.flush();
  },

  async flush() {
    this.show("saving", "Saving…");
    while (this.entries.length) {
      const entry = this.entries[0];
      const { salvage } = entry.body;
      try {
        const body = { ...entry.body, ...fc.hand(), annotator: fc.state.name, project: fc.state.project };
        await fc.call("save", body, { signal: AbortSignal.timeout(this.TIMEOUT_MS) });
        this.drop(entry);
      } catch (error) {
        // An entry that the server keeps refusing, as for a class that was removed, would block all later ones.
        if (error.refused && salvage) {
          this.drop(entry);
        } else {
          this.show("failed", `Not saved yet; retrying. ${error.message}`, error.refused && entry);
          await fc.pause(fc.RETRY_MS);
        }
      }
    }
    this.show("saved", "Saved");
  },

  // First the server gets to keep the answers whose classes are still there.
  discard(entry) {
    entry.body.salvage = true;
  },

  drop(entry) {
    localStorage.removeItem(entry.key);
    this.entries = this.entries.filter((other) => other !== entry);
  },

  show(state, text, refused) {
    const changed = text !== this.status.text || refused !== this.status.refused;
    this.status = { state, text, refused };
    if (changed) fc.changes.dispatchEvent(new Event("saving"));
  },
};
