// The learning curve, the growth of the dataset and the confusion matrix.
fc.createSvgElement = (tag, attributes, ...children) => {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
};

fc.formatTime = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

// Returns a step chart of the cumulative `measure` in `points`, with a line for each source, and its legend.
fc.createGrowthChart = (points, measure) => {
  const COLOURS = ["#059669", "#2563eb", "#d97706", "#9333ea", "#dc2626", "#0891b2", "#78716c", "#db2777"];
  const svg = fc.createSvgElement;
  const [startTime, endTime] = [points[0], points.at(-1)].map((point) => Date.parse(point.time));
  const maxCount = 2 * Math.ceil(points.reduce((count, point) => Math.max(count, point[measure]), 1) / 2);
  const getX = (point) => 64 + (408 * (Date.parse(point.time) - startTime)) / (endTime - startTime || 1);
  const getY = (count) => 162 - (150 * count) / maxCount;
  const createText = (x, y, anchor, text) => svg("text", { x, y, "text-anchor": anchor }, text);
  const series = [...Map.groupBy(points, (point) => point.source)].map(([source, sourcePoints], index) => {
    const steps = sourcePoints.map((point) => `H${getX(point)}V${getY(point[measure])}`).join("");
    const colour = COLOURS[index % COLOURS.length];
    return {
      line: svg("path", { d: `M${getX(sourcePoints[0])},${getY(0)}${steps}H480`, fill: "none", stroke: colour, "stroke-width": 2 }),
      legend: fc.make("span", {}, fc.make("span", { style: `color: ${colour}` }, "● "), `${source} ${sourcePoints.at(-1)[measure].toLocaleString()}`),
    };
  });
  const chart = svg(
    "svg",
    { viewBox: "0 0 500 186", role: "img", "aria-label": `Photos over time, by source: ${measure}` },
    ...[0, maxCount / 2, maxCount].flatMap((count) => [svg("line", { x1: 64, x2: 480, y1: getY(count), y2: getY(count) }), createText(56, getY(count) + 4, "end", count.toLocaleString())]),
    ...series.map(({ line }) => line),
    createText(64, 180, "start", fc.formatTime(startTime)),
    createText(480, 180, "end", endTime > startTime ? fc.formatTime(endTime) : ""),
  );
  return [chart, fc.make("div", { className: "row" }, ...series.map(({ legend }) => legend))];
};

fc.learningCurve = (points) => {
  const svg = fc.createSvgElement;
  const floor = Math.min(0.8, Math.floor(10 * Math.min(...points.map((point) => point.interval[0]))) / 10);
  const most = points.at(-1).labels;
  const x = (labels) => 52 + 420 * Math.sqrt(labels / (most || 1));
  const y = (share) => 12 + (190 * (1 - share)) / (1 - floor);
  const path = (list, value) => list.map((point) => `${x(point.labels)},${y(value(point))}`).join(" ");
  const text = (left, top, anchor, words) => svg("text", { x: left, y: top, "text-anchor": anchor }, words);
  return svg(
    "svg",
    { viewBox: "0 0 500 246", role: "img", "aria-label": `Accuracy is ${fc.percent(points.at(-1).accuracy)} with ${most} labels` },
    ...[floor, (floor + 1) / 2, 1].flatMap((share) => [svg("line", { x1: 52, x2: 472, y1: y(share), y2: y(share) }), text(44, y(share) + 4, "end", `${Math.round(100 * share)}%`)]),
    svg("polygon", { points: `${path(points, (point) => point.interval[0])} ${path(points.toReversed(), (point) => point.interval[1])}` }),
    svg("polyline", { points: path(points, (point) => point.accuracy) }),
    ...points.flatMap(({ labels, accuracy }) => [
      svg("circle", { cx: x(labels), cy: y(accuracy), r: 4 }, svg("title", {}, fc.percent(accuracy))),
      text(x(labels), 220, "middle", labels.toLocaleString()),
    ]),
    text(262, 241, "middle", "training labels"),
  );
};

fc.confusionMatrix = (cells, open) => {
  const MAX_LABELS = 20; // Of more, those with most mistakes are shown.
  const { make, display } = fc;
  const mistakes = new Map();
  for (const { label, suggestion, photos } of cells) {
    for (const name of [label, suggestion]) mistakes.set(name, (mistakes.get(name) ?? 0) + (label === suggestion ? 0 : photos));
  }
  const names = [...mistakes.keys()].sort((a, b) => mistakes.get(b) - mistakes.get(a)).slice(0, MAX_LABELS).sort();
  const rows = Map.groupBy(cells, (cell) => cell.label);
  const cell = (label, suggestion) => {
    const photos = rows.get(label)?.find((each) => each.suggestion === suggestion)?.photos;
    const title = `Labelled ${display(label)}, suggested ${display(suggestion)}`;
    return photos && make("button", { className: label === suggestion ? "right" : "mistaken", title, ariaLabel: `${title}: ${photos}`, onclick: () => open(label, suggestion) }, photos);
  };
  const table = fc.table(["", ...names.map((name) => make("span", {}, display(name)))], names.map((label) => [display(label), ...names.map((other) => cell(label, other))]));
  table.className = "matrix";
  if (mistakes.size > MAX_LABELS) table.prepend(make("caption", {}, `The ${MAX_LABELS} most confused of ${mistakes.size} labels`));
  return table;
};
