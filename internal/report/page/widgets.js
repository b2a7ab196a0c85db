"use strict";
// What all views share. Names reach the page only as text.

function element(tag, className, text) {
  const e = document.createElement(tag);
  if (className) e.className = className;
  if (text !== undefined) e.textContent = text;
  return e;
}

function button(text, action) {
  const b = element("button", "", text);
  b.type = "button";
  b.addEventListener("click", action);
  return b;
}

// An address is what follows the #. A plus sign in it stands for itself.
const addressOf = (hash) => new URLSearchParams(hash.slice(1).replaceAll("+", "%2B"));

// changed gives an address with some of its entries set, or taken out where they are empty.
function changed(hash, entries) {
  const address = addressOf(hash);
  for (const [key, value] of Object.entries(entries)) value ? address.set(key, value) : address.delete(key);
  return "#" + (String(address).replaceAll("+", "%20") || "at=top");
}

// The clipboard's newer interface is closed to a page that is served without TLS, as on many build servers.
function copy(from) {
  getSelection().selectAllChildren(from.previousElementSibling);
  from.textContent = document.execCommand("copy") ? "Copied" : "Press Ctrl-C";
  setTimeout(() => (from.textContent = "Copy"), 2000);
}

addEventListener("click", (e) => {
  if (e.target.matches(".copy")) return copy(e.target);
  // A whole row leads where its name does, unless text is being selected in it.
  if (e.target.closest("a, button") || !getSelection().isCollapsed) return;
  e.target.closest("tbody tr")?.querySelector("td:first-child a")?.click();
});
