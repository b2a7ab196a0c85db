// The treemap. Its level is part of the address, as in #map=0.3, so Back goes up.
// A node is {name, value, kind, library, children}. children is a function, so that the members of thousands of
// libraries are only built when asked for.

const total = (nodes) => nodes.reduce((sum, n) => sum + n.value, 0);

function seconds(s) {
  if (s < 0.9995) return (s * 1000).toFixed(s > 0 && s < 0.00095 ? 1 : 0) + "ms";
  if (s < 59.95) return s.toFixed(s < 9.995 ? 2 : 1) + "s";
  const whole = Math.round(s), two = (n) => String(n).padStart(2, "0");
  if (whole < 3600) return `${Math.floor(whole / 60)}m${two(whole % 60)}s`;
  return `${Math.floor(whole / 3600)}h${two(Math.floor((whole % 3600) / 60))}m`;
}

// folded keeps the largest nodes, and puts all the others behind one that opens.
function folded(nodes, phase, most) {
  const sum = total(nodes);
  const kept = nodes.filter((n, i) => i < most && (i < 12 || n.value > sum / 400));
  const others = nodes.slice(kept.length);
  if (others.length < 2) return nodes;
  const name = `${others.length.toLocaleString("en")} others`;
  return [...kept, { name, value: total(others), kind: phase + " rest", children: () => others }];
}

function libraryNode(data, phase) {
  const children = () => {
    const members = (data.k || []).map((m) => ({ name: m.n, value: m.s, kind: phase, library: data.l, member: m.n }));
    const rest = { name: "other members", value: data.s - total(members), kind: phase + " rest", library: data.l };
    return rest.value > data.s / 200 ? [...members, rest] : members;
  };
  return { name: data.n, value: data.s, kind: `${phase} ${data.c || ""}`, library: data.l, children };
}

function phaseNode(data, most) {
  const libraries = (data.k || []).filter((l) => l.s > 0).map((l) => libraryNode(l, data.c));
  const rest = { name: "no library", value: data.s - total(libraries), kind: data.c + " rest" };
  const children = () => [...folded(libraries, data.c, most), rest];
  return { name: data.n, value: data.s, kind: data.c + " group", isGroup: true, children };
}

// childrenOf gives each child the path that leads to it.
function childrenOf(node) {
  return node.children().map((child, i) => ({ ...child, path: [...node.path, i] }));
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

const levelOf = (node) => changed(location.hash, { map: node.path.join("."), at: "Treemap" });
const viewOf = (node) => changed(location.hash, { library: node.library, find: node.member, map: "", at: "" });

function addTile(tiles, node) {
  const tile = element("a", node.kind);
  tile.title = `${node.name}: ${seconds(node.value)}`;
  tile.setAttribute("aria-label", tile.title);
  // The map is one stop for Tab, and the arrow keys move within it.
  tile.tabIndex = tiles.firstChild ? -1 : 0;
  if (node.children) tile.href = levelOf(node);
  else if (node.library) tile.href = viewOf(node);
  return tiles.appendChild(tile);
}

function drawRows(tiles, parent) {
  const nodes = childrenOf(parent).filter((n) => n.value > 0), whole = total(nodes);
  for (const node of nodes) {
    const tile = addTile(tiles, node);
    tile.style.setProperty("--part", (100 * node.value) / whole + "%");
    tile.append(element("span", "", node.name), element("span", "number", seconds(node.value)));
    if (node.isGroup) drawRows(tiles, node);
  }
}

// Lengths across are percentages, so that the map fits on paper too.
function drawTiles(tiles, parent, width, x, y, w, h) {
  const heading = 22, letter = 8, line = 17, across = (pixels) => (100 * pixels) / width + "%";
  squarify(distinct(childrenOf(parent)), x, y, w, h, (node, x, y, w, h) => {
    const tile = addTile(tiles, node);
    Object.assign(tile.style, { left: across(x), top: y + "px", width: across(w), height: (node.isGroup ? heading : h) + "px" });
    if (node.isGroup) {
      tile.append(element("span", "", tile.title));
      drawTiles(tiles, node, width, x, y + heading, w - 3, h - heading);
    } else if (w > 46 && h > 20) {
      const room = Math.floor((w - 14) / letter) * Math.max(Math.floor((h - 6) / line) - 1, 1);
      const name = node.name.length <= room ? element("span", "whole", node.name) : element("span", "", node.brief);
      tile.append(name, element("span", "", h > 38 ? seconds(node.value) : ""));
    }
  });
}

// trailTo follows the address down from the top, as far as it leads.
function trailTo(tree, most) {
  const trail = [{ name: tree.n, path: [], children: () => (tree.k || []).map((phase) => phaseNode(phase, most)) }];
  for (const step of addressOf(location.hash).get("map")?.split(".") || []) {
    const next = childrenOf(trail.at(-1))[Number(step)];
    if (!next?.children) break;
    trail.push(next);
  }
  return trail;
}

function stepOf(node, isHere) {
  if (isHere && !node.library) return element("b", "", node.name);
  const step = element("a", "", isHere ? node.name + ": open its view" : node.name + " ›");
  step.href = isHere ? viewOf(node) : levelOf(node);
  return step;
}

// makeTreemap gives the box a method, draw, which shows the level of the address.
function makeTreemap(box) {
  const tree = JSON.parse(box.dataset.tree), steps = element("p", "trail"), tiles = element("div");
  let trail, drawnWidth;
  box.append(steps, tiles);
  box.draw = () => {
    // Too narrow a map would have tiles with no room for a name, so there each tile is a row.
    const isInRows = box.clientWidth < 600, hadFocus = tiles.contains(document.activeElement);
    drawnWidth = box.clientWidth;
    trail = trailTo(tree, isInRows ? 6 : 60);
    steps.replaceChildren(...trail.map((node) => stepOf(node, node === trail.at(-1))));
    tiles.replaceChildren();
    tiles.className = isInRows ? "rows" : "tiles";
    if (isInRows) drawRows(tiles, trail.at(-1));
    else drawTiles(tiles, trail.at(-1), drawnWidth, 0, 0, drawnWidth, tiles.clientHeight);
    if (hadFocus) tiles.firstChild?.focus({ preventScroll: true });
  };
  tiles.addEventListener("keydown", (e) => {
    const step = { ArrowRight: "nextSibling", ArrowDown: "nextSibling", ArrowLeft: "previousSibling", ArrowUp: "previousSibling" }[e.key];
    if (e.key === "Escape" && trail.length > 1) location.hash = levelOf(trail.at(-2));
    if (!step) return;
    e.preventDefault();
    e.target[step]?.focus();
  });
  tiles.addEventListener("focusin", (e) => {
    for (const stop of tiles.querySelectorAll('[tabindex="0"]')) stop.tabIndex = -1;
    e.target.tabIndex = 0;
  });
  addEventListener("resize", () => box.clientWidth > 0 && box.clientWidth !== drawnWidth && box.draw());
}
