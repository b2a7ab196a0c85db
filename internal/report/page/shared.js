"use strict";
// What the page's scripts share. Names reach the page only through textContent.
const data = JSON.parse(document.getElementById("data").textContent);
const phases = data.phases.sort((a, b) => b.seconds - a.seconds);
const views = new Map(Object.entries(data.views));
const byId = (id) => document.getElementById(id);

function element(tag, className, text) {
  const e = document.createElement(tag);
  if (className) e.className = className;
  if (text !== undefined) e.textContent = text;
  return e;
}

function linkTo(key, text) {
  const a = element("a", "", text);
  a.href = "#library=" + encodeURIComponent(key);
  return a;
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
