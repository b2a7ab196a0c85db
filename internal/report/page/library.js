// A library's own view. Its address is #library=NAME, so it can be passed on, and Back leaves it.

function tableOf(block) {
  const box = element("div", "scroll"), table = element("table");
  block.r.forEach((cells, i) => {
    const row = (i ? table.tBodies[0] || table.createTBody() : table.createTHead()).insertRow();
    row.append(...cells.map((text, column) => element(i ? "td" : "th", block.a[column] === "r" ? "number" : "", text)));
  });
  box.tabIndex = 0;
  box.append(table);
  return box;
}

function itemOf(block) {
  const list = element("ul", "tight");
  list.append(element("li", "", block.t));
  return list;
}

// blockMakers is in the order of a Document's kinds of block.
const plain = (tag) => (block) => element(tag, "", block.t);
const blockMakers = [plain("h1"), plain("h2"), plain("p"), itemOf, plain("pre"), tableOf];

const ownTitle = document.title;
let leftAt = null;

function route() {
  const name = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B")).get("library");
  const returning = name === null && byId("overview").hidden;
  if (name !== null && !byId("overview").hidden) leftAt = { y: scrollY, hash: previousHash, focus: document.activeElement };
  previousHash = location.hash;
  byId("overview").hidden = name !== null;
  byId("library").hidden = name === null;
  document.title = name === null ? ownTitle : `${name} · ${ownTitle}`;
  if (name !== null) {
    const blocks = views.get(name)?.b || [{ k: 0, t: `This link has no library ${name}.` }];
    byId("account").replaceChildren(...blocks.map((block) => blockMakers[block.k](block)));
    byId("account").focus({ preventScroll: true });
    scrollTo(0, 0);
  } else if (returning && leftAt?.hash === location.hash) {
    leftAt.focus?.focus({ preventScroll: true });
    scrollTo(0, leftAt.y);
  } else if (returning) {
    byId(location.hash.slice(1))?.scrollIntoView();
  }
}

let previousHash = location.hash;
addEventListener("hashchange", route);
route();

// A whole row or card leads where its name does, unless text is being selected in it.
byId("overview").addEventListener("click", (e) => {
  if (e.target.closest("a, button, details") || !getSelection().isCollapsed) return;
  e.target.closest(".bars li, article, tbody tr")?.querySelector("a")?.click();
});
