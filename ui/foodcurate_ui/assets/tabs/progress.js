const { make, display, percent } = fc;
const POLL_MS = 1500;
const [loadTurn, pollTurn] = [fc.turns(), fc.turns()];
const NEEDS_HELD_OUT = "Label some held-out photos first: choose them in the Confirm tab's menu.";
let jobs = null;
let growth = [];

const sheet = new fc.Sheet(element, { onShow: () => (load(), fc.state.admin && training()) });
const { parts } = sheet;

function load() {
  const late = loadTurn();
  return sheet.attempt(async () => {
    await fc.outbox.sent;
    const [progress, history] = await Promise.all([fc.call("progress"), fc.call("history")]);
    if (late()) return;
    showCounts(progress);
    showHistory(history);
    fc.renew();
    parts.curveHint.textContent ||= "Working it out…";
    const { points, model, advice } = await fc.call("curve");
    if (late()) return;
    parts.model.replaceChildren(...model.map((line) => make("p", {}, line)));
    parts.advice.replaceChildren(...advice.map((line) => make("p", {}, line)));
    parts.curve.replaceChildren(...(points.length ? [fc.learningCurve(points)] : []));
    const last = points.at(-1);
    parts.curveHint.textContent = last ? `The suggester is right on ${percent(last.accuracy)} of ${fc.count(last.photos, "held-out photo")}. The band is the 95% interval.` : NEEDS_HELD_OUT;
    sheet.busy = false;
  });
}

function plotGrowth() {
  parts.growth.replaceChildren(...(growth.length ? fc.createGrowthChart(growth, parts.measure.value) : []));
}

function showHistory(history) {
  growth = history.growth;
  parts.measure.hidden = !growth.length;
  plotGrowth();
  const rows = history.runs.map((run) => [fc.formatTime(run.started_at), run.command, run.status, run.fetched.toLocaleString(), run.kept.toLocaleString()]);
  parts.runs.replaceChildren(rows.length ? fc.table(["Started", "Command", "Result", "Fetched", "Kept"], rows) : "Nothing has run yet.");
}

function showSchedule(schedule, job) {
  parts.schedule.checked = job.running || schedule.is_watching;
  parts.schedule.disabled = schedule.is_external;
  parts.period.textContent = schedule.period;
  parts.scheduleHint.textContent = schedule.description + (parts.schedule.checked && schedule.next_at ? ` Next run: ${fc.formatTime(schedule.next_at)}.` : "");
  parts.scheduleLog.textContent = job.log || (job.running ? "Starting…" : "");
}

function showCounts({ classes, splits, confusion, people, agreement, model, rule, formats }) {
  const rows = classes.toSorted(([, a], [, b]) => b.shortfall - a.shortfall).map(([name, { labelled, suggested, target, shortfall }]) => [
    display(name),
    make("span", { className: "progress" }, target > 0 && make("progress", { max: target, value: labelled, ariaLabel: name }), target ? `${labelled} of ${target}` : labelled),
    suggested.toLocaleString(),
    target ? shortfall.toLocaleString() : "",
  ]);
  parts.classes.replaceChildren(fc.table(["Class", "Labelled", "Candidates", "Short by"], rows));
  const open = (label, suggestion) => {
    fc.toExplore = { filters: { dish: label, suggestion, split: "held out" }, title: `Labelled ${display(label)}, suggested ${display(suggestion)}` };
    fc.openTab("Explore");
  };
  parts.confusion.replaceChildren(...(confusion.length ? [fc.confusionMatrix(confusion, open)] : []));
  const sum = (key) => splits.val[key] + splits.test[key];
  parts.confusionHint.textContent = confusion.length ? `Rows are labels, and columns the suggestions of ${model}, helped by captions. A cell opens its photos. ${sum("labelled")} of ${sum("photos")} held-out photos are labelled.` : NEEDS_HELD_OUT;
  const share = (value, of) => (of ? `${percent(value)} of ${of}` : "–");
  const person = (each) => [each.name, each.labels.toLocaleString(), each.per_hour?.toLocaleString() ?? "–", share(each.agreement, each.shared), share(each.accuracy, each.known)];
  parts.people.replaceChildren(people.length ? fc.table(["Name", "Labels", "An hour", "Agrees", "Right on known"], people.map(person)) : "Nobody has labelled yet. Start in the Confirm tab.");
  parts.agreement.textContent = people.length ? agreement : "";
  parts.rule.textContent = rule;
  fc.setOptions(parts.format, formats.map((name) => [name, name]));
}

async function training(control = {}) {
  const late = pollTurn();
  const now = await sheet.attempt(() => fc.call("training", control));
  if (late()) return;
  setTimeout(() => late() || !sheet.visible || training(), POLL_MS);
  if (!now) return;
  const models = (state) => state.watch.log.match(/^Model \d+:/gm)?.at(-1);
  if (jobs && ((jobs.retrain.running && !now.retrain.running) || models(jobs) !== models(now) || jobs.schedule.last_run !== now.schedule.last_run)) load();
  jobs = now;
  parts.watch.checked = jobs.watch.running;
  parts.retrain.textContent = jobs.retrain.running ? "Stop" : "Retrain now";
  parts.log.textContent = [jobs.retrain, jobs.watch].map(({ log, running }) => log || (running ? "Starting…" : "")).filter(Boolean).join("\n\n");
  showSchedule(jobs.schedule, jobs.run);
}

parts.retrain.onclick = async () => (await fc.outbox.sent, training({ job: "retrain", on: !jobs?.retrain.running }));
parts.watch.onchange = () => training({ job: "watch", on: parts.watch.checked });
parts.schedule.onchange = () => training({ job: "run", on: parts.schedule.checked });
parts.measure.onchange = plotGrowth;
parts.download.onclick = async () => {
  parts.download.disabled = true;
  parts.exported.textContent = "Writing the dataset…";
  await fc.outbox.sent;
  const { url, summary } = await fc.call("export", { format: parts.format.value }).catch((error) => ({ summary: error.message }));
  parts.exported.textContent = summary;
  parts.download.disabled = false;
  if (url) make("a", { href: url, download: "dataset.zip" }).click();
};
sheet.showProgress();
