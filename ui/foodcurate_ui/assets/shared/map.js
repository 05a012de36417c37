// The embedding map: a dot for each photo, with thumbnails where there is room. A drag picks a region.
fc.drawMap = (canvas, points, onRegion) => {
  const THUMBNAILS_ACROSS = 9;
  const MARGIN = 0.04;
  const hue = (name) => [...name].reduce((sum, char) => (sum * 31 + char.codePointAt(0)) % 360, 7);
  const context = canvas.getContext("2d");
  const size = (canvas.width = canvas.height = 760);
  const pixel = (value) => (MARGIN + (1 - 2 * MARGIN) * value) * size;
  const cells = Map.groupBy(points, ({ place }) => place.map((value) => Math.round(value * (THUMBNAILS_ACROSS - 1))).join());
  const thumbnails = [...cells.values()].filter((cell) => cell.length >= points.length / cells.size).map((cell) => {
    const centre = [0, 1].map((axis) => cell.reduce((sum, { place }) => sum + place[axis], 0) / cell.length);
    const distance = ({ place }) => Math.hypot(place[0] - centre[0], place[1] - centre[1]);
    const { id, place } = cell.reduce((a, b) => (distance(b) < distance(a) ? b : a));
    return { place, image: Object.assign(fc.photo(id), { onload: () => draw() }) };
  });
  let region = null;

  function draw() {
    context.clearRect(0, 0, size, size);
    for (const { place, label, suggestion } of points) {
      const name = label ?? suggestion;
      context.fillStyle = name ? `oklch(0.68 0.16 ${hue(name)} / ${label ? 1 : 0.45})` : "#8888";
      context.beginPath();
      context.arc(pixel(place[0]), pixel(place[1]), points.length > 500 ? 4 : 8, 0, 2 * Math.PI);
      context.fill();
    }
    for (const { place, image } of thumbnails.filter(({ image }) => image.naturalWidth)) {
      const side = Math.min(image.naturalWidth, image.naturalHeight);
      const crop = [(image.naturalWidth - side) / 2, (image.naturalHeight - side) / 2, side, side];
      context.drawImage(image, ...crop, pixel(place[0]) - 24, pixel(place[1]) - 24, 48, 48);
    }
    if (!region) return;
    const [left, top, right, bottom] = region.map(pixel);
    Object.assign(context, { strokeStyle: "#10b981", lineWidth: 4, fillStyle: "#10b98122" });
    context.fillRect(left, top, right - left, bottom - top);
    context.strokeRect(left, top, right - left, bottom - top);
  }

  const placeOf = (event) => {
    const box = canvas.getBoundingClientRect();
    return [(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height].map((share) => (share - MARGIN) / (1 - 2 * MARGIN));
  };
  canvas.onpointerdown = (down) => {
    const [x, y] = placeOf(down);
    canvas.setPointerCapture(down.pointerId);
    canvas.onpointermove = (event) => {
      const [toX, toY] = placeOf(event);
      region = [Math.min(x, toX), Math.min(y, toY), Math.max(x, toX), Math.max(y, toY)];
      draw();
    };
    canvas.onpointerup = (event) => {
      canvas.onpointermove = canvas.onpointerup = null;
      if (Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY) < 6) region = [x - 0.05, y - 0.05, x + 0.05, y + 0.05];
      draw();
      onRegion(region);
    };
  };
  draw();
  return () => ((region = null), draw());
};
