// Shows the view that the address names.

const overview = document.getElementById("overview");
const detail = document.getElementById("detail");
const pageTitle = document.title;
let keys = {};
let navigations = 0;
let overviewScroll = 0;

function notice(...message) {
  const back = h("nav.crumbs", h("a", { href: "#overview" }, "Overview"));
  return { element: h("header", h("div.top", back), h("p.lede", { role: "status" }, message)) };
}

async function viewOf(route) {
  const system = INDEX.systems.find((s) => s.window === route.window && s.system === route.system);
  const score = system?.scores.find((s) => s.judge === route.judge);
  if (!score) return notice("This page has no such score.");
  if (score.stale) return notice(`${score.system} has no evidence to show. `, score.caveats[0]);
  if (unpacked.system !== system) show(notice(`Opening ${score.system}…`));
  const block = await blockOf(system);
  if (route.task == null) return () => systemView(score, block, route);
  const task = block.tasks[score.judge].find((one) => one.task_id === route.task);
  if (!task) return notice(`${score.system} has no task ${route.task}.`);
  return () => reportView(score, block, task, route);
}

function show(view) {
  if (!overview.hidden) overviewScroll = scrollY;
  overview.hidden = true;
  detail.hidden = false;
  detail.replaceChildren(view.element);
  document.title = view.title ? `${inert(view.title)} · ${pageTitle}` : pageTitle;
  keys = view.keys ?? {};
  scrollTo(0, 0);
  detail.focus({ preventScroll: true });
  view.whenShown?.();
}

function showOverview() {
  if (!overview.hidden) return;
  overview.hidden = false;
  detail.hidden = true;
  detail.replaceChildren();
  document.title = pageTitle;
  keys = {};
  overview.focus({ preventScroll: true });
  scrollTo(0, overviewScroll);
}

async function follow() {
  const turn = ++navigations;
  const route = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  if (route.system == null) return showOverview();
  try {
    const view = await viewOf(route);
    // A view rewrites the address, so only the one that is still wanted is built.
    if (turn === navigations) show(typeof view === "function" ? view() : view);
  } catch (error) {
    if (turn === navigations) show(notice("The evidence could not be opened. ", error.message));
  }
}

addEventListener("hashchange", follow);
addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("input, select")) {
    if (event.key === "Enter") detail.focus({ preventScroll: true });
    return;
  }
  const search = detail.querySelector("input[type=search]");
  const action = event.key === "/" && search ? () => search.focus() : keys[event.key];
  if (action) {
    event.preventDefault();
    action();
  }
});

let unfolded = [];
addEventListener("beforeprint", () => {
  unfolded = [...document.querySelectorAll("details:not([open])")];
  for (const details of unfolded) details.open = true;
});
addEventListener("afterprint", () => unfolded.forEach((details) => (details.open = false)));

if (!location.hash && INDEX.opens_on) history.replaceState(null, "", INDEX.opens_on);
follow();
