// The treemap. A node is {name, value, phase, kind, key, children}; children is a function, so that
// the members of thousands of libraries are only built when asked for.

const total = (nodes) => nodes.reduce((sum, n) => sum + n.value, 0);

// Too narrow a map would have tiles with no room for a name, so there each tile is a row.
const inRows = () => byId("tiles").clientWidth < 600;

// folded keeps the largest nodes, and puts all the others behind one that opens.
function folded(nodes, phase) {
  const sum = total(nodes), most = inRows() ? 6 : 60;
  const kept = nodes.filter((n, i) => i < most && (i < 12 || n.value > sum / 400));
  const others = nodes.slice(kept.length);
  if (others.length < 2) return nodes;
  return [...kept, { name: `${others.length.toLocaleString("en")} others`, value: total(others), phase, kind: "rest", children: () => others }];
}

function libraryNode(library, phase) {
  const children = () => {
    const members = (library.m || []).map((m) => ({ name: m.n, value: m.s, phase }));
    const rest = library.s - total(members);
    return rest > library.s / 200 ? [...members, { name: "other members", value: rest, phase, kind: "rest" }] : members;
  };
  return { name: library.n, value: library.s, phase, kind: library.c ? "culprit" : "", key: library.i, children };
}

function phaseNode(p) {
  const libraries = p.libraries.filter((l) => l.s > 0).map((l) => libraryNode(l, p.phase));
  const rest = { name: "fixed, search, unattributed", value: p.seconds - total(libraries), phase: p.phase, kind: "rest" };
  return { name: p.phase + " link", value: p.seconds, phase: p.phase, kind: "group", children: () => [...folded(libraries, p.phase), rest] };
}

// squarify lays nodes out in rows along the shorter side, keeping tiles near square.
function squarify(nodes, x, y, w, h, place) {
  nodes = nodes.filter((n) => n.value > 0).sort((a, b) => b.value - a.value);
  while (nodes.length && w > 0 && h > 0) {
    const side = Math.min(w, h), area = (w * h) / total(nodes);
    const worst = (n) => {
      const thick = (total(nodes.slice(0, n)) * area) / side;
      return Math.max((nodes[0].value * area) / thick ** 2, thick ** 2 / (nodes[n - 1].value * area));
    };
    let n = 1;
    while (n < nodes.length && worst(n + 1) <= worst(n)) n++;
    const row = nodes.splice(0, n), thick = (total(row) * area) / side;
    let along = 0;
    for (const node of row) {
      const length = (node.value * area) / thick;
      if (w >= h) place(node, x, y + along, thick, length);
      else place(node, x + along, y, length, thick);
      along += length;
    }
    if (w >= h) { x += thick; w -= thick; } else { y += thick; h -= thick; }
  }
}

// distinct gives each node a label that begins where its name parts from the most similar one's, since a tile cuts the end.
function distinct(nodes) {
  const sorted = [...nodes].sort((a, b) => (a.name > b.name) - (a.name < b.name));
  const common = (a, b) => {
    let n = 0;
    while (b && n < a.name.length && a.name[n] === b.name[n]) n++;
    return n;
  };
  sorted.forEach((node, i) => {
    const alike = node.name.slice(0, Math.max(common(node, sorted[i - 1]), common(node, sorted[i + 1])));
    const word = alike.search(/[^_\-./:]*$/), from = alike.length - word > 6 ? alike.length - 2 : word;
    node.brief = from > 3 ? "…" + node.name.slice(from) : node.name;
  });
  return nodes;
}

let trail = [{ name: "whole link", children: () => phases.map(phaseNode) }];

function go(to) {
  trail = to;
  drawMap();
  byId("tiles").firstChild?.focus({ preventScroll: true });
}

function makeTile(node, path) {
  const tile = element("button", `${node.phase} ${node.kind || ""}`);
  tile.title = `${node.name}: ${seconds(node.value)}`;
  tile.setAttribute("aria-label", tile.title);
  // The map is one stop for Tab, and the arrow keys move within it.
  tile.tabIndex = byId("tiles").firstChild ? -1 : 0;
  if (node.children) tile.addEventListener("click", () => go([...path, node]));
  else tile.classList.add("leaf");
  byId("tiles").append(tile);
  return tile;
}

function drawRows(nodes, path) {
  const whole = total(nodes);
  for (const node of nodes.filter((n) => n.value > 0)) {
    const tile = makeTile(node, path);
    tile.style.setProperty("--part", (100 * node.value) / whole + "%");
    tile.append(element("span", "", node.name), element("span", "number", seconds(node.value)));
    if (node.kind === "group") drawRows(node.children(), [...path, node]);
  }
}

function drawTiles(nodes, path, x, y, w, h) {
  const heading = 22, letter = 8, line = 17;
  squarify(distinct(nodes), x, y, w, h, (node, x, y, w, h) => {
    const group = node.kind === "group", tile = makeTile(node, path);
    Object.assign(tile.style, { left: x + "px", top: y + "px", width: w + "px", height: (group ? heading : h) + "px" });
    if (group) {
      tile.append(element("span", "", tile.title));
      drawTiles(node.children(), [...path, node], x, y + heading, w - 3, h - heading);
    } else if (w > 46 && h > 20) {
      const room = Math.floor((w - 14) / letter) * Math.max(Math.floor((h - 6) / line) - 1, 1);
      const name = node.name.length <= room ? element("span", "whole", node.name) : element("span", "", node.brief);
      tile.append(name, element("span", "", h > 38 ? seconds(node.value) : ""));
    }
  });
}

function drawMap() {
  const tiles = byId("tiles"), here = trail.at(-1);
  tiles.replaceChildren();
  tiles.className = inRows() ? "rows" : "tiles";
  if (inRows()) drawRows(here.children(), trail);
  else drawTiles(here.children(), trail, 0, 0, tiles.clientWidth, tiles.clientHeight);
  byId("trail").replaceChildren(...trail.map((node, i) => {
    if (node === here) return node.key ? linkTo(node.key, node.name + ": open its view") : element("b", "", node.name);
    const back = element("button", "", node.name + " ›");
    back.addEventListener("click", () => go(trail.slice(0, i + 1)));
    return back;
  }));
}

byId("map").addEventListener("keydown", (e) => {
  const step = { ArrowRight: "nextSibling", ArrowDown: "nextSibling", ArrowLeft: "previousSibling", ArrowUp: "previousSibling" }[e.key];
  if (e.key === "Escape" && trail.length > 1) go(trail.slice(0, -1));
  if (!step || e.target.parentNode !== byId("tiles")) return;
  e.preventDefault();
  e.target[step]?.focus();
});
byId("tiles").addEventListener("focusin", (e) => {
  for (const stop of byId("tiles").querySelectorAll('[tabindex="0"]')) stop.tabIndex = -1;
  if (e.target !== byId("tiles")) e.target.tabIndex = 0;
});
let drawnWidth;
new ResizeObserver(() => {
  const width = byId("map").clientWidth;
  if (width > 0 && width !== drawnWidth) drawMap();
  drawnWidth = width || drawnWidth;
}).observe(byId("map"));
drawMap();
drawnWidth = byId("map").clientWidth;
