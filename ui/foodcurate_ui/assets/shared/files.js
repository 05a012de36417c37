// Photos from a file chooser, a camera or a drop, and their way to the server.
fc.takeFiles = (dropZone, inputs, take) => {
  for (const input of inputs) {
    input.onchange = () => {
      const files = [...input.files];
      input.value = "";
      take(files);
    };
  }
  dropZone.ondragover = (event) => (event.preventDefault(), dropZone.classList.add("dropping"));
  dropZone.ondragleave = () => dropZone.classList.remove("dropping");
  dropZone.ondrop = (event) => (event.preventDefault(), dropZone.ondragleave(), take([...event.dataTransfer.files]));
};

// A browser may not show the server's refusal of a body that it is still sending, so the size is checked here too.
fc.sendPhoto = async (path, file) => {
  const limit = fc.state.upload_limit;
  if (file.size > limit) throw Object.assign(new Error(`It is over the limit of ${limit / 1e6} MB.`), { refused: true });
  return fc.send(path, { body: file });
};
