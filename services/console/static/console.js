// Live updates, forms and sheets. Without this script every page still works, by whole page loads.
(() => {
  "use strict";

  const REST_MS = 700; // between two updates
  const RETRY_MS = 2000;
  const STALE_MS = 60000; // the date, or a service that has stopped, moves nothing in the log
  const SILENCE_MS = 40000; // the server speaks every 15 s
  const HEADERS = { "X-Console": "1" };
  const byId = (id) => document.getElementById(id);
  const main = byId("main");
  const sheet = byId("sheet");
  const announce = () => document.dispatchEvent(new Event("console:updated"));
  const parse = (html) => new DOMParser().parseFromString(html, "text/html");
  const rest = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
  const fromTemplate = (id) => byId(id).content.cloneNode(true);

  let toastTimer;
  function toast(text) {
    if (!text) return;
    Object.assign(byId("toast"), { textContent: text, hidden: false });
    clearTimeout(toastTimer);
    toastTimer = setTimeout(() => (byId("toast").hidden = true), 4000 + 60 * text.length);
  }

  // What an update must leave alone

  function isEdited(control) {
    if (control.matches("select")) {
      const options = [...control.options];
      const usual = options.find((option) => option.defaultSelected) ?? options[0];
      if (control.multiple) return options.some((option) => option.selected !== option.defaultSelected);
      return Boolean(usual) && !usual.selected;
    }
    if (control.type === "checkbox" || control.type === "radio") return control.checked !== control.defaultChecked;
    return control.type !== "hidden" && control.value !== control.defaultValue;
  }

  const CONTROLS = "input, textarea, select";
  const TEXTS = "textarea, input[type=text]";
  const editedIn = (root) => [...root.querySelectorAll(CONTROLS)].filter(isEdited);

  // Remembered even after the element has gone, since another packet may come to stand in its place.
  const pins = new Map();
  function notePins() {
    for (const each of main.querySelectorAll("[data-pinned]")) pins.set(each.id, each.dataset.pinned);
  }

  function wouldTakeSomethingAway(next) {
    const swapped = [...next.querySelectorAll("[data-pinned]")].some(
      (each) => pins.has(each.id) && pins.get(each.id) !== each.dataset.pinned,
    );
    const formId = (control) => control.form?.getAttribute("id");
    return swapped || editedIn(main).some((control) => formId(control) && !next.getElementById(formId(control)));
  }

  function mayChange(node, next) {
    if (!(node instanceof Element)) return true;
    if (node.matches("[data-keep]") && next.matches("[data-keep]") && node.id === next.id) {
      return node.parentElement.dataset.load !== next.parentElement?.dataset.load;
    }
    if (!node.matches(CONTROLS) || node.name !== next.name) return true;
    // A form keeps its key until it succeeds, so sending it again after a lost answer is the same request.
    if (node.type === "hidden") return node.name !== "key";
    return !isEdited(node);
  }

  function apply(next) {
    Idiomorph.morph(main, next.getElementById("main"), {
      callbacks: {
        beforeNodeMorphed: mayChange,
        beforeAttributeUpdated: (name) => name !== "open",
      },
    });
    document.title = next.title;
    byId("changed").hidden = true;
    notePins();
    announce();
  }

  // Live updates

  let seen = Number(main.dataset.position);
  let latest = seen;
  let readAt = Date.now();
  let reads = 0;
  let catchingUp = false;
  let source, silence;

  function signedOut() {
    source?.close();
    clearTimeout(silence);
    byId("offline").hidden = true;
    if (editedIn(document).length) byId("signed-out").hidden = false;
    else location.reload();
  }

  async function refresh({ force = false } = {}) {
    const read = ++reads;
    const response = await fetch(location.href, { headers: HEADERS, signal: AbortSignal.timeout(SILENCE_MS) });
    if (response.status >= 500) throw new Error(`the page answered ${response.status}`);
    const next = parse(await response.text());
    readAt = Date.now();
    if (response.status === 401) {
      seen = latest;
      return signedOut();
    }
    if (read !== reads) return; // a later one is under way
    byId("offline").hidden = byId("signed-out").hidden = true;
    if (!next.getElementById("main")) throw new Error("the answer is no page of the console");
    seen = Number(next.getElementById("main").dataset.position ?? latest);
    if (force || !wouldTakeSomethingAway(next)) apply(next);
    else byId("changed").hidden = false;
  }

  async function catchUp() {
    if (catchingUp) return;
    catchingUp = true;
    while ((seen < latest || Date.now() - readAt > STALE_MS) && !document.hidden) {
      try {
        await refresh();
        await rest(REST_MS);
      } catch {
        byId("offline").hidden = false;
        await rest(RETRY_MS);
      }
    }
    catchingUp = false;
  }

  // A hidden page holds no connection: a browser allows only six to one server.
  function listen() {
    source?.close();
    clearTimeout(silence);
    if (document.hidden || !("position" in main.dataset)) return;
    source = new EventSource("/live");
    silence = setTimeout(listen, SILENCE_MS);
    source.onmessage = (event) => {
      clearTimeout(silence);
      silence = setTimeout(listen, SILENCE_MS);
      latest = Number(event.data);
      // He may have signed in anew in another tab, and then the forms need that sign-in's token.
      if (!byId("offline").hidden || !byId("signed-out").hidden) readAt = 0;
      catchUp();
    };
    source.onerror = async () => {
      source.close();
      clearTimeout(silence);
      silence = setTimeout(listen, RETRY_MS);
      const answer = await fetch("/more", { method: "HEAD" }).catch(() => null);
      if (answer?.status === 401) signedOut();
      else byId("offline").hidden = false;
    };
  }

  // What he typed goes on to the field of that name, if the new page has only one.
  async function showNew() {
    const typed = editedIn(main).filter((control) => control.matches(TEXTS));
    await refresh({ force: true });
    for (const { name, value } of typed.filter((control) => !control.isConnected)) {
      const heirs = main.querySelectorAll(`[name="${CSS.escape(name)}"]:not([type=hidden])`);
      if (heirs.length === 1) heirs[0].value = value;
    }
    if (pins.size) scrollTo(0, 0);
  }

  // Sheets, and folds that load when they are opened

  async function failureOf(response) {
    if (!response) return fromTemplate("no-answer");
    if (response.status === 401) return fromTemplate("not-signed-in");
    const page = parse(await response.text());
    const said = page.querySelector("[data-failure]");
    if (said) return said;
    const plain = fromTemplate("no-answer");
    const text = (page.querySelector("main p") ?? page.body).textContent.trim();
    if (response.status < 500 && text) plain.querySelector("p").textContent = text;
    return plain;
  }

  async function contentOf(response) {
    if (!response?.ok) return { title: "", nodes: [await failureOf(response)] };
    const page = parse(await response.text());
    const content = page.getElementById("content") ?? page.body;
    return { title: page.querySelector("h1")?.textContent ?? "", nodes: [...content.childNodes] };
  }

  const get = (url) => fetch(url, { headers: HEADERS }).catch(() => null);

  function openSheet({ title, nodes }, fallback = "") {
    byId("sheet-title").textContent = title || fallback;
    byId("sheet-content").replaceChildren(...nodes);
    if (!sheet.open) sheet.showModal();
    sheet.scrollTop = 0;
    announce();
  }

  function isBesideSheet({ target, offsetX: x, offsetY: y }) {
    return target === sheet && (x < 0 || y < 0 || x > sheet.offsetWidth || y > sheet.offsetHeight);
  }

  async function loadFold(fold) {
    const { nodes } = await contentOf(await get(fold.dataset.load));
    fold.lastElementChild.replaceChildren(...nodes);
    announce();
  }

  // Forms

  const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

  const textsOf = (form) => new Map([...form.querySelectorAll(TEXTS)].map((control) => [control, control.value]));

  // What he has typed while it was on its way is no part of what was sent.
  function clear(form, sent) {
    const typed = textsOf(form);
    form.reset();
    for (const [control, text] of typed) if (sent.has(control) && sent.get(control) !== text) control.value = text;
  }

  async function succeed(form, { message, to }) {
    form.querySelector("[name=key]").value = newKey();
    form.dispatchEvent(new Event("console:sent", { bubbles: true }));
    if (sheet.contains(form)) sheet.close();
    const target = new URL(to || location.href, location.href);
    if (target.pathname + target.search !== location.pathname + location.search) {
      sessionStorage.setItem("toast", message);
      return location.assign(target);
    }
    toast(message);
    await refresh().catch(() => (byId("offline").hidden = false));
  }

  async function send(form, button) {
    const sent = textsOf(form);
    const fields = new FormData(form, button);
    const action = button?.getAttribute("formaction") ?? form.getAttribute("action");
    const body = form.getAttribute("enctype") === "multipart/form-data" ? fields : new URLSearchParams(fields);
    const errors = form.querySelector(".form-error");
    errors.replaceChildren();
    const response = await fetch(action, { method: "POST", body, headers: HEADERS }).catch(() => null);
    if (!response?.ok) {
      const failure = await failureOf(response);
      if (!errors.isConnected) return toast(failure.querySelector("p").textContent);
      errors.replaceChildren(failure);
      errors.scrollIntoView({ block: "nearest" });
    } else if (response.headers.get("Content-Type")?.startsWith("application/json")) {
      const done = await response.json();
      clear(form, sent);
      await succeed(form, done);
    } else if (response.redirected) {
      location.assign(response.url);
    } else {
      openSheet(await contentOf(response));
    }
  }

  const sending = new WeakSet();
  document.addEventListener("submit", async (event) => {
    const form = event.target;
    if (event.defaultPrevented || !form.querySelector(".form-error")) return;
    event.preventDefault();
    const question = event.submitter?.dataset.confirm ?? form.dataset.confirm;
    if (sending.has(form) || (question && !confirm(question))) return;
    sending.add(form);
    form.setAttribute("aria-busy", "true");
    try {
      await send(form, event.submitter);
    } catch {
      form.querySelector(".form-error").replaceChildren(fromTemplate("no-answer"));
    } finally {
      sending.delete(form);
      form.removeAttribute("aria-busy");
    }
  });

  document.addEventListener("click", async (event) => {
    if (isBesideSheet(event) && !editedIn(sheet).length) return sheet.close();
    if (event.target.closest("#changed button")) return showNew();
    const link = event.target.closest("a[data-sheet]");
    if (!link || event.metaKey || event.ctrlKey || event.shiftKey) return;
    event.preventDefault();
    openSheet(await contentOf(await get(link.href)), link.textContent);
  });
  sheet.addEventListener("close", () => sheet.open || byId("sheet-content").replaceChildren());
  document.addEventListener("toggle", ({ target }) => target.open && target.dataset.load && loadFold(target), true);
  document.addEventListener("visibilitychange", listen);
  addEventListener("online", listen);
  addEventListener("pageshow", listen);
  addEventListener("pagehide", () => source?.close());

  notePins();
  toast(sessionStorage.getItem("toast"));
  sessionStorage.removeItem("toast");
})();
