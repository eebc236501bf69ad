// The composer: Enter, his files and his draft. The page also keeps to the end of the conversation.
(() => {
  "use strict";

  const root = document.documentElement;
  const toEnd = () => scrollTo(0, root.scrollHeight);
  const form = document.getElementById("composer");
  toEnd();
  if (!form) return;
  const { text, files: picker } = form.elements;
  const chosen = document.getElementById("chosen");

  // Unless he has scrolled up to read.
  let atEnd = true;
  let lastY = scrollY;
  addEventListener("scroll", () => {
    const isNear = root.scrollHeight - scrollY - innerHeight < 80;
    atEnd = isNear || (atEnd && scrollY >= lastY);
    lastY = scrollY;
  });
  new ResizeObserver(() => atEnd && toEnd()).observe(document.body);

  // Enter also picks an input method's candidate. Safari has ended the composition by then, and says 229.
  text.addEventListener("keydown", (event) => {
    const composes = event.isComposing || event.keyCode === 229;
    if (event.key !== "Enter" || composes || event.shiftKey) return;
    if (matchMedia("(pointer: coarse)").matches && !event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    form.requestSubmit();
  });

  const keepDraft = () => sessionStorage.setItem("draft", text.value);
  text.value ||= sessionStorage.getItem("draft") ?? "";
  text.addEventListener("input", keepDraft);

  // A camera gives one photo at a time, so each pick adds to the last.
  let files = [];
  function setFiles(next) {
    files = next;
    const transfer = new DataTransfer();
    files.forEach((file) => transfer.items.add(file));
    picker.files = transfer.files;
    const bytes = files.reduce((sum, file) => sum + file.size, 0);
    const tooMuch = files.length > picker.dataset.mostFiles || bytes > picker.dataset.mostBytes;
    chosen.toggleAttribute("data-too-much", tooMuch);
    chosen.replaceChildren(...files.map(chipOf));
  }

  function chipOf(file) {
    const chip = Object.assign(document.createElement("button"), { type: "button", className: "small" });
    chip.append(Object.assign(document.createElement("span"), { textContent: file.name }));
    chip.setAttribute("aria-label", `${chosen.dataset.remove} ${file.name}`);
    chip.addEventListener("click", () => {
      setFiles(files.filter((each) => each !== file));
      text.focus();
    });
    return chip;
  }

  picker.addEventListener("change", () => setFiles([...new Set([...files, ...picker.files])]));
  picker.addEventListener("cancel", () => setFiles(files));
  text.addEventListener("paste", (event) => {
    // Cells copied from a spreadsheet come as text and as a picture, and he means the text.
    if (event.clipboardData.getData("text/plain") || !event.clipboardData.files.length) return;
    event.preventDefault();
    setFiles([...files, ...event.clipboardData.files]);
  });
  form.addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
  form.addEventListener("drop", (event) => {
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    setFiles([...files, ...event.dataTransfer.files]);
  });

  // The form is cleared when it has been taken. What he added while it was on its way stays.
  let sent, typed;
  form.addEventListener("submit", (event) => {
    if (form.hasAttribute("aria-busy")) return;
    if (chosen.hasAttribute("data-too-much") || !(text.value.trim() || files.length)) return event.preventDefault();
    sent = { text: text.value, files };
  });
  form.addEventListener("reset", () => (typed = text.value));
  form.addEventListener("console:sent", () => {
    text.value = typed.startsWith(sent.text) ? typed.slice(sent.text.length) : typed;
    keepDraft();
    setFiles(files.filter((file) => !sent.files.includes(file)));
    atEnd = true;
    toEnd();
  });
})();
