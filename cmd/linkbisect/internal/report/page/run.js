"use strict";
// Draws the treemap and the table. Names reach the page only through textContent.
const phases = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);

function element(tag, className, text) {
  const e = document.createElement(tag);
  if (className) e.className = className;
  if (text !== undefined) e.textContent = text;
  return e;
}

function seconds(s) {
  if (s < 0.9995) return (s * 1000).toFixed(s > 0 && s < 0.00095 ? 1 : 0) + "ms";
  if (s < 59.95) return s.toFixed(s < 9.995 ? 2 : 1) + "s";
  const whole = Math.round(s), two = (n) => String(n).padStart(2, "0");
  if (whole < 3600) return `${Math.floor(whole / 60)}m${two(whole % 60)}s`;
  return `${Math.floor(whole / 3600)}h${two(Math.floor((whole % 3600) / 60))}m`;
}

function bytes(n) {
  let unit = 0;
  for (; n >= 999.5 && unit < 4; unit++) n /= 1000;
  return `${n.toFixed(unit && n < 10 ? 1 : 0)} ${["B", "kB", "MB", "GB", "TB"][unit]}`;
}

// The treemap. A node is {name, value, phase, kind, children}; children is a function, so that
// the members of thousands of libraries are only built when asked for.

const total = (nodes) => nodes.reduce((sum, n) => sum + n.value, 0);

// folded keeps the largest nodes, and puts the others behind one that opens.
function folded(nodes, phase) {
  const sum = total(nodes);
  const kept = nodes.filter((n, i) => i < 60 && (i < 12 || n.value > sum / 400));
  const others = nodes.slice(kept.length);
  if (others.length < 2) return nodes;
  return [...kept, { name: `${others.length.toLocaleString("en")} others`, value: total(others), phase, kind: "rest", children: () => folded(others, phase) }];
}

function libraryNode(library, phase) {
  const children = () => {
    const members = library.m.map((m) => ({ name: m.n, value: m.s, phase }));
    const rest = library.s - total(members);
    return rest > library.s / 200 ? [...members, { name: "other members", value: rest, phase, kind: "rest" }] : members;
  };
  return { name: library.n, value: library.s, phase, kind: library.c ? "culprit" : "", children };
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

let trail = [{ name: "whole link", children: () => phases.map(phaseNode) }];

function go(to) {
  trail = to;
  drawMap();
  (byId("tiles").querySelector("button") || byId("trail").querySelector("button:last-of-type"))?.focus({ preventScroll: true });
}

function drawMap() {
  const tiles = byId("tiles"), heading = 22;
  tiles.replaceChildren();
  const place = (path) => (node, x, y, w, h) => {
    const group = node.kind === "group";
    const tile = element(node.children ? "button" : "div", `${node.phase} ${node.kind || ""}`);
    Object.assign(tile.style, { left: x + "px", top: y + "px", width: w + "px", height: (group ? heading : h) + "px" });
    tile.title = `${node.name}: ${seconds(node.value)}`;
    if (group) tile.append(element("span", "", tile.title));
    else if (w > 46 && h > 20) tile.append(element("span", "", node.name), element("span", "", h > 38 ? seconds(node.value) : ""));
    if (node.children) {
      tile.setAttribute("aria-label", tile.title);
      tile.addEventListener("click", () => go([...path, node]));
    }
    tiles.append(tile);
    if (group) squarify(node.children(), x, y + heading, w - 3, h - heading, place([...path, node]));
  };
  squarify(trail.at(-1).children(), 0, 0, tiles.clientWidth, tiles.clientHeight, place(trail));
  byId("trail").replaceChildren(...trail.map((node, i) => {
    if (i === trail.length - 1) return element("b", "", node.name);
    const back = element("button", "", node.name + " ›");
    back.addEventListener("click", () => go(trail.slice(0, i + 1)));
    return back;
  }));
}

byId("map").addEventListener("keydown", (e) => { if (e.key === "Escape" && trail.length > 1) go(trail.slice(0, -1)); });
addEventListener("resize", drawMap);
drawMap();

// The table shows a page of rows at a time, which keeps thousands of libraries quick.

const rows = phases.flatMap((p) => p.libraries.map((l) => ({ ...l, phase: p.phase, part: l.s / p.seconds })));
const used = (format) => (value, row) => (row.a === "unused" ? "" : format(value, row));
const columns = [
  ["library", "n"], ["phase", "phase"], ["share", "s", used(seconds)], ["±", "e", used(seconds)],
  ["of phase", "part", used((p) => (100 * p).toFixed(1) + "%")], ["saving", "g", used((s, row) => (row.x ? "" : seconds(s)))],
  ["memory", "k", used(bytes)], ["output", "o", used(bytes)], ["on disk", "b", bytes], ["basis", "a"], ["cause", "w"],
];
const view = { key: "s", descending: true, limit: 25 };

function drawTable() {
  const wanted = byId("filter").value.toLowerCase(), phase = byId("phase").value;
  const matching = rows.filter((r) => (!phase || r.phase === phase) && `${r.n} ${r.p} ${r.w} ${r.a}`.toLowerCase().includes(wanted));
  const sign = view.descending ? -1 : 1;
  matching.sort((a, b) => sign * ((a[view.key] > b[view.key]) - (a[view.key] < b[view.key])));
  byId("libraries").tBodies[0].replaceChildren(...matching.slice(0, view.limit).map((row) => {
    const tr = element("tr", row.phase + (row.c ? " culprit" : ""));
    tr.append(...columns.map(([, key, format]) => element("td", format ? "number" : "", format ? format(row[key], row) : row[key])));
    tr.firstChild.title = row.p;
    return tr;
  }));
  byId("libraries").querySelectorAll("th").forEach((th, i) => {
    th.setAttribute("aria-sort", columns[i][1] !== view.key ? "none" : view.descending ? "descending" : "ascending");
  });
  byId("shown").textContent = `${Math.min(view.limit, matching.length).toLocaleString("en")} of ${matching.length.toLocaleString("en")} shown`;
  byId("more").hidden = matching.length <= view.limit;
}

for (const [title, key, format] of columns) {
  const th = element("th", format ? "number" : ""), button = element("button", "", title);
  button.addEventListener("click", () => {
    view.descending = view.key === key ? !view.descending : Boolean(format);
    view.key = key;
    drawTable();
  });
  th.append(button);
  byId("libraries").tHead.rows[0].append(th);
}
byId("filter").addEventListener("input", drawTable);
byId("phase").addEventListener("change", drawTable);
byId("more").addEventListener("click", () => { view.limit *= 4; drawTable(); });
drawTable();
