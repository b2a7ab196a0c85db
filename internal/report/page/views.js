// Shows the view that the address names. Each step is an entry of the browser's history, so Back undoes it.

const keyOf = (hash) => JSON.stringify(["run", "link", "library"].map((name) => addressOf(hash).get(name)));
const unopened = new Map([...document.querySelectorAll("script[data-address]")].map((e) => [keyOf(e.dataset.address), e]));
const home = document.querySelector("main"), opened = new Map([[keyOf(""), home]]);
// left holds where the reader was in each entry of the history.
const left = new Map();
let current = home, entry;

function prepare(view) {
  view.querySelectorAll(".listing").forEach(makeListing);
  view.querySelectorAll(".treemap").forEach(makeTreemap);
  return view;
}

function open(hash) {
  const key = keyOf(hash);
  if (opened.has(key)) return opened.get(key);
  const view = document.body.appendChild(element("main"));
  if (unopened.has(key)) {
    view.innerHTML = unopened.get(key).textContent; // linkbisect wrote it, and escaped every name
  } else {
    const back = element("a", "", "Go to the start of the report.");
    back.href = "#at=top";
    view.append(element("h1", "", `This report has no ${[...addressOf(hash)].flat().join(" ")}.`), back);
  }
  opened.set(key, prepare(view));
  return view;
}

// arrive puts what a new address names into sight.
function arrive(view, isOtherView) {
  const address = addressOf(location.hash);
  const part = [...view.querySelectorAll("[data-part]")].find((e) => e.dataset.part === address.get("at"));
  if (isOtherView) view.querySelector("h1").focus({ preventScroll: true });
  if (part) part.scrollIntoView();
  else scrollTo(0, 0);
  if (address.has("find")) findIn(view, address.get("find"));
}

function route() {
  left.set(entry, { y: scrollY, focus: document.activeElement });
  if (!history.state) history.replaceState({ id: Math.random() }, "");
  entry = history.state.id;
  const before = current;
  current = open(location.hash);
  before.hidden = before !== current;
  current.hidden = false;
  document.title = current.querySelector("h1").textContent + " · linkbisect";
  current.querySelector(".treemap")?.draw();
  if (!left.has(entry)) return arrive(current, before !== current);
  if (left.get(entry).focus?.isConnected) left.get(entry).focus.focus({ preventScroll: true });
  scrollTo(0, left.get(entry).y);
}

history.scrollRestoration = "manual";
prepare(home);
addEventListener("hashchange", route);
// A link to the address that is shown already changes nothing, and must still lead there.
addEventListener("click", (e) => e.target.closest("a[href]")?.hash === location.hash && arrive(current, false));
route();
