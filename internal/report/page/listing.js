// A listing can be filtered and sorted. It shows a few rows at a time, which keeps thousands of them quick.

function makeListing(box) {
  const firstRows = 25, body = box.querySelector("tbody");
  const rows = [...body.rows].map((tr) => {
    const link = tr.cells[0].querySelector("a"), members = tr.dataset.members?.split("\n") || [];
    const text = [tr.title, ...[...tr.cells].map((td) => td.textContent)].join("\n").toLowerCase();
    return { tr, link, hash: link?.hash, members, text };
  });
  const filter = element("input"), label = element("label", "", "Filter "), shown = element("span", "shown muted");
  const more = button("Show more", () => draw(limit * 4));
  let limit;

  // A row that only a member finds says so, and leads to that member.
  function matches(row, wanted) {
    const isNamed = row.text.includes(wanted);
    const member = isNamed ? undefined : row.members.find((name) => name.toLowerCase().includes(wanted));
    if (member !== row.member) {
      row.note?.remove();
      row.note = member && row.tr.cells[0].appendChild(element("div", "muted", "has " + member));
      if (row.link) row.link.href = changed(row.hash, { find: member });
      row.member = member;
    }
    return isNamed || member !== undefined;
  }

  function draw(most) {
    const wanted = filter.value.trim().toLowerCase();
    let count = 0;
    limit = most;
    for (const row of rows) {
      const isMatch = matches(row, wanted);
      row.tr.hidden = !isMatch;
      row.tr.classList.toggle("unlisted", isMatch && ++count > limit);
    }
    shown.textContent = `${Math.min(limit, count).toLocaleString("en")} of ${count.toLocaleString("en")} shown`;
    more.hidden = count <= limit;
  }

  function sortBy(th) {
    const isNumber = th.matches(".number"), before = th.getAttribute("aria-sort");
    const isDescending = before ? before === "ascending" : isNumber;
    for (const other of th.parentNode.cells) other.removeAttribute("aria-sort");
    th.setAttribute("aria-sort", isDescending ? "descending" : "ascending");
    for (const row of rows) {
      const td = row.tr.cells[th.cellIndex];
      row.key = isNumber ? Number(td.dataset.value || 0) : td.textContent;
    }
    rows.sort((a, b) => (isDescending ? -1 : 1) * ((a.key > b.key) - (a.key < b.key)));
    body.replaceChildren(...rows.map((row) => row.tr));
    draw(limit);
  }

  for (const th of box.querySelectorAll("th")) th.replaceChildren(button(th.textContent, () => sortBy(th)));
  filter.type = "search";
  filter.placeholder = rows.some((row) => row.members.length) ? "name, path, member or cause" : "";
  filter.addEventListener("input", () => draw(firstRows));
  shown.setAttribute("aria-live", "polite");
  more.className = "more";
  label.append(filter);
  const controls = element("p", "controls");
  controls.append(label, shown);
  box.before(controls);
  box.after(more);
  draw(firstRows);
}

// findIn filters a view's listing, and brings it into sight.
function findIn(view, text) {
  const filter = view.querySelector(".controls input");
  if (!filter) return;
  filter.value = text;
  filter.dispatchEvent(new Event("input"));
  filter.scrollIntoView({ block: "center" });
}
