// Calls to the server, who is logged in, and which photos this window holds.
Object.assign(fc, {
  RETRY_MS: 2000,
  state: null,
  hands: {}, // By tab: the ids that nobody else should be dealt.
  changes: new EventTarget(),

  async send(path, options) {
    const reply = await fetch(`api/${path}`, { method: "POST", ...options }).catch(() => null);
    const result = await reply?.json().catch(() => undefined);
    if (reply?.ok && result !== undefined) return result;
    if (reply?.status === 401) fc.logInAgain();
    const refused = [400, 403, 413].includes(reply?.status);
    throw Object.assign(new Error(result?.detail ?? (reply ? "The server failed." : "The server does not answer.")), { refused });
  },

  async call(path, body = {}, options = {}) {
    const result = await fc.send(path, { body: JSON.stringify(body), headers: { "Content-Type": "application/json" }, ...options });
    if (result?.state) fc.setState(result.state);
    return result;
  },

  async persist(attempt, onFailure = () => {}) {
    for (;;) {
      try {
        return await attempt();
      } catch (error) {
        onFailure(error);
        await fc.pause(fc.RETRY_MS);
      }
    }
  },

  // Unsaved work is in local storage, and waits there.
  logInAgain() {
    fc.leaving = true;
    location.assign("login");
  },

  setState(state) {
    if (fc.state && (state.name !== fc.state.name || state.project !== fc.state.project)) return location.reload();
    const classesChanged = JSON.stringify(state.classes) !== JSON.stringify(fc.state?.classes);
    fc.state = state;
    document.body.dataset.role = state.admin ? "admin" : "annotator";
    for (const name of classesChanged ? ["classes", "state"] : ["state"]) fc.changes.dispatchEvent(new Event(name));
  },

  on(name, callback) {
    fc.changes.addEventListener(name, callback);
    callback();
  },

  hand: () => ({ window: fc.window, holding: [...new Set([...Object.values(fc.hands).flat(), ...fc.outbox.photos()])].slice(0, 5000) }),
  renew: (options) => fc.call("state", fc.hand(), options).then(fc.setState, () => {}),

  storageKey: (name) => `foodcurate ${fc.state.project} ${fc.state.name}/${name}`,
  recall: (name) => JSON.parse(localStorage.getItem(fc.storageKey(name))),
  remember: (name, value) => (value ? localStorage.setItem(fc.storageKey(name), JSON.stringify(value)) : localStorage.removeItem(fc.storageKey(name))),
});

fc.window = sessionStorage.foodcurateWindow ??= fc.token();
fc.ready = fc.persist(() => fc.call("state", { window: "0" })).then((state) => {
  const RENEW_MS = 15_000;
  const IDLE_MS = 300_000; // A window that is left alone lets its lease run out.
  let lastUsed = Date.now();
  fc.setState(state);
  fc.outbox.open();
  for (const type of ["keydown", "pointerdown"]) addEventListener(type, () => (lastUsed = Date.now()), true);
  setInterval(() => Date.now() - lastUsed < IDLE_MS && fc.renew(), RENEW_MS);
  addEventListener("pagehide", () => {
    fc.hands = { confirm: fc.recall("confirm")?.page.tiles.map((tile) => tile.id) ?? [] };
    fc.renew({ keepalive: true });
  });
});
