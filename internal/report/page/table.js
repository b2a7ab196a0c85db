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
  const wanted = byId("filter").value.trim().toLowerCase(), phase = byId("phase").value;
  const has = (text) => text.toLowerCase().includes(wanted);
  const named = (row) => has(`${row.n} ${row.p} ${row.w} ${row.a}`);
  const member = (row) => views.get(row.i)?.m?.find(has);
  const matching = rows.filter((r) => (!phase || r.phase === phase) && (named(r) || member(r)));
  const sign = view.descending ? -1 : 1;
  matching.sort((a, b) => sign * ((a[view.key] > b[view.key]) - (a[view.key] < b[view.key])));
  byId("libraries").tBodies[0].replaceChildren(...matching.slice(0, view.limit).map((row) => {
    const tr = element("tr", row.phase + (row.c ? " culprit" : ""));
    tr.append(...columns.map(([, key, format]) => element("td", format ? "number" : "", format ? format(row[key], row) : row[key])));
    tr.firstChild.title = row.p;
    tr.firstChild.replaceChildren(linkTo(row.i, row.n));
    if (!named(row)) tr.firstChild.append(element("div", "muted", "has " + member(row)));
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
for (const others of document.querySelectorAll(".bars .others a")) {
  others.addEventListener("click", () => {
    byId("phase").value = others.closest("section").id;
    byId("filter").value = "";
    drawTable();
  });
}
byId("more").addEventListener("click", () => { view.limit *= 4; drawTable(); });
drawTable();
