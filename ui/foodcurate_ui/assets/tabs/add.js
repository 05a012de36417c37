const { make } = fc;
const POLL_MS = 1500;
const turn = fc.turns();
let sources = [];

const sheet = new fc.Sheet(element, {
  keys: [[["u"], "Choose photos to upload", () => parts.files.click()]],
  onShow: () => (fc.state.admin ? crawl() : (sheet.busy = false)),
});
const { parts } = sheet;

async function upload(files) {
  const details = { author: parts.author.value, licence: parts.licence.value, caption: parts.caption.value };
  const [added, failed] = [[], []];
  fc.remember("contributor", details);
  for (const [index, file] of files.entries()) {
    sheet.say(`Sending ${index + 1} of ${files.length}…`);
    try {
      const photo = await fc.sendPhoto(`upload?${new URLSearchParams({ ...details, name: file.name })}`, file);
      const tile = make("div", {}, fc.photo(photo.id), photo.new ? file.name : "Already here");
      parts.uploads.prepend(tile);
      if (photo.new) added.push({ ...photo, tile });
    } catch (error) {
      const again = !error.refused && fc.button("Try again", () => (line.remove(), upload([file])));
      const line = make("p", { className: "failure" }, error.message.includes(file.name) ? error.message : `${file.name}: ${error.message} `, again);
      parts.uploads.prepend(line);
      failed.push(file);
    }
  }
  sheet.say(`Added ${fc.count(added.length, "new photo")}.${failed.length ? ` ${failed.length} failed.` : ""}`, failed.length > 0);
  if (!added.length) return;
  // Only `forget` erases, so undoing sets them aside.
  sheet.did(async () => {
    await fc.call("withdraw", { ids: added.map(({ id }) => id) });
    added.forEach(({ tile }) => (tile.lastChild.textContent = "Set aside"));
  });
  fc.renew();
}

async function crawl(control = {}) {
  const late = turn();
  const job = await sheet.attempt(() => fc.call("crawl", control));
  if (late()) return;
  setTimeout(() => late() || !sheet.visible || crawl(), POLL_MS);
  if (!job) return;
  if (!sources.length) fc.setOptions(parts.source, job.sources.map(({ name, about }) => [name, about]));
  sources = job.sources;
  parts.log.textContent = job.log || (job.running ? "Starting…" : "");
  parts.start.disabled = job.running;
  parts.stop.hidden = !job.running;
  showNeeds();
  sheet.busy = false;
}

function showNeeds() {
  parts.needs.textContent = sources.find(({ name }) => name === parts.source.value)?.needs ?? "It looks first for the classes that are furthest from their target.";
}

const { author = fc.state.logged_in ? fc.state.name : "", licence = "" } = fc.recall("contributor") ?? {};
[parts.author.value, parts.licence.value] = [author, licence];
fc.takeFiles(parts.drop, [parts.files, parts.camera], upload);
parts.takePhoto.onclick = () => parts.camera.click();
parts.source.onchange = showNeeds;
parts.stop.onclick = () => crawl({ stop: true });
parts.crawl.onsubmit = (event) => {
  event.preventDefault();
  crawl({ start: { source: parts.source.value, url: parts.url.value.trim(), limit: Number(parts.limit.value) } });
};
