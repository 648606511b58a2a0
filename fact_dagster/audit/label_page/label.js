// Labelling by keyboard. The server keeps all state, so a reload goes on where the rater was.

import { PageView } from "./page_view.js";

const byId = (id) => document.getElementById(id);
const labelButtons = [...document.querySelectorAll("[data-label]")];
const pageView = new PageView(byId("page"));
let view = null;
let busy = false;

// One request at a time: a second key press must not label an item that nobody has seen.
async function ask(path, { query = {}, body } = {}) {
  if (busy) return;
  setBusy(true);
  const rater = new URLSearchParams(location.search).get("rater") ?? "";
  const address = `${path}?${new URLSearchParams({ rater, ...query })}`;
  try {
    const reply = await fetch(address, body && { method: "POST", body: JSON.stringify(body) });
    if (reply.ok) render(await reply.json());
    complain(reply.ok ? "" : await reply.text(), body);
  } catch {
    complain("The server does not answer. Is `fact audit label` still running?", body);
  } finally {
    setBusy(false);
  }
}

function setBusy(value) {
  busy = value;
  byId("item").setAttribute("aria-busy", value);
}

function complain(message, wasSaving) {
  byId("problem").textContent = wasSaving ? `Not saved. ${message}` : message;
  byId("problem").hidden = !message;
}

function render(next) {
  byId("who").hidden = next.rater !== null;
  if (next.rater === null) return byId("name").focus();
  view = next;
  const total = view.item_ids.length;
  byId("rater").textContent = view.rater + (view.settling ? ", settling disagreements" : "");
  byId("progress").textContent = `${view.done} of ${total} labelled`;
  Object.assign(byId("bar"), { max: total || 1, value: view.done });
  byId("undo").disabled = !view.can_undo;
  byId("previous").disabled = place() <= 0;
  byId("next").disabled = place() >= total - 1;
  byId("tools").hidden = false;
  byId("finished").hidden = view.item !== null;
  byId("item").hidden = view.item === null;
  if (view.item) renderItem(view.item);
}

function renderItem(item) {
  byId("item").dataset.itemId = item.item_id;
  byId("place").textContent = `${place() + 1} of ${view.item_ids.length}`;
  byId("statement").textContent = item.statement;
  renderParagraph(item);
  byId("dispute").hidden = !item.first_answers.length;
  byId("first-answers").replaceChildren(
    ...item.first_answers.map(({ rater, label, note }) =>
      element("li", `${rater}: ${label}${note && ` (${note})`}`),
    ),
  );
  for (const button of labelButtons) {
    button.setAttribute("aria-pressed", button.dataset.label === item.label);
  }
  byId("note").value = item.note;
  byId("url").textContent = item.url;
  byId("search").value = byId("found").textContent = "";
  byId("reading").scrollTop = 0;
  pageView.show(item.page, item.highlights);
  byId("jump").disabled = !item.highlights.length;
  byId("page").focus({ preventScroll: true });
}

function renderParagraph({ paragraph, statement }) {
  const words = statement.replace(/[.。]$/, "");
  const at = paragraph.indexOf(words);
  const parts =
    at < 0
      ? [paragraph || "The statement could not be placed in its report."]
      : [paragraph.slice(0, at), element("strong", words), paragraph.slice(at + words.length)];
  byId("paragraph").replaceChildren(...parts);
}

function element(tag, textContent) {
  return Object.assign(document.createElement(tag), { textContent });
}

// Past the last item once all are done.
function place() {
  return view.item ? view.item_ids.indexOf(view.item.item_id) : view.item_ids.length;
}

function move(step) {
  ask("item", { query: { id: view.item_ids[place() + step] } });
}

for (const button of labelButtons) {
  button.addEventListener("click", (event) => {
    if (!view.item || event.detail > 1) return; // the second half of a double click
    const { label } = button.dataset;
    ask("answer", { body: { item_id: view.item.item_id, label, note: byId("note").value } });
  });
}
byId("undo").addEventListener("click", () => ask("undo", { body: {} }));
byId("previous").addEventListener("click", () => move(-1));
byId("next").addEventListener("click", () => move(1));
byId("jump").addEventListener("click", () => pageView.nextPassage());
byId("search").addEventListener("input", ({ target }) => {
  pageView.search(target.value);
  byId("found").textContent = target.value.trim() && pageView.nextHit();
});
byId("who").addEventListener("submit", (event) => {
  event.preventDefault();
  location.search = new URLSearchParams({ rater: byId("name").value });
});

const KEYS = {
  ...Object.fromEntries(labelButtons.map((button) => [button.dataset.key, () => button.click()])),
  z: () => byId("undo").click(),
  j: () => byId("jump").click(),
  n: () => byId("note").focus(),
  "/": () => byId("search").select(),
  arrowleft: () => byId("previous").click(),
  arrowright: () => byId("next").click(),
};

document.addEventListener("keydown", (event) => {
  if (!view || event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (event.target instanceof HTMLInputElement) return inField(event);
  const action = KEYS[event.key.toLowerCase()];
  if (!action) return;
  event.preventDefault();
  if (!event.repeat) action();
});

function inField(event) {
  if (event.key === "Enter" && event.target === byId("search")) {
    byId("found").textContent = pageView.nextHit(event.shiftKey ? -1 : 1);
  } else if (event.key === "Enter" || event.key === "Escape") {
    event.preventDefault();
    byId("page").focus({ preventScroll: true });
  }
}

ask("item");
