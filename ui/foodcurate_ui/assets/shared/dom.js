// Helpers that every tab uses. Outside text only ever reaches the page as a text node or a property.
window.fc = {
  make(tag, properties = {}, ...children) {
    const { dataset, ...rest } = properties;
    const node = Object.assign(document.createElement(tag), rest);
    Object.assign(node.dataset, dataset);
    node.append(...children.filter((child) => child || child === 0));
    return node;
  },
  button: (text, onclick, className = "") => fc.make("button", { type: "button", className, onclick }, text),
  photo: (id, large = false) => fc.make("img", { src: `photos/${id}${large ? "?large=true" : ""}`, alt: "", draggable: false }),
  parts: (root) => Object.fromEntries([...root.querySelectorAll("[data-part]")].map((node) => [node.dataset.part, node])),
  display: (label) => label.replaceAll("_", " "),
  count: (number, noun) => `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`,
  percent: (share) => (share === null ? "–" : `${(100 * share).toFixed(share > 0.9 && share < 0.9995 ? 1 : 0)}%`),
  pause: (ms) => new Promise((resolve) => setTimeout(resolve, ms)),
  // crypto.randomUUID needs HTTPS, which a shared server may not have.
  token: () => [...crypto.getRandomValues(new Uint8Array(16))].map((byte) => byte.toString(16).padStart(2, "0")).join(""),

  // Keeps the choice if it is still on offer, and leaves an open menu alone.
  setOptions(select, options) {
    if (document.activeElement === select && select.options.length) return;
    const chosen = select.value;
    select.replaceChildren(...options.map(([value, text]) => new Option(text, value, false, value === chosen)));
  },

  table(headings, rows) {
    const cells = (tag, values) => fc.make("tr", {}, ...values.map((value) => fc.make(tag, {}, value)));
    return fc.make("table", {}, fc.make("thead", {}, cells("th", headings)), fc.make("tbody", {}, ...rows.map((row) => cells("td", row))));
  },

  // Gives a function for each call, which says whether a later call has been made since.
  turns() {
    let latest = 0;
    return () => {
      const mine = ++latest;
      return () => mine !== latest;
    };
  },
};
