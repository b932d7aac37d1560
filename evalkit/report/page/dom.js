"use strict";

const $ = id => document.getElementById(id);
const summary = JSON.parse($("summary-data").textContent);
const known = measure => typeof measure === "number";
const count = n => n.toLocaleString("en");

// visible spells out control characters, and those that reorder text.
function visible(text) {
  return text.replaceAll("\r\n", "\n").replace(/[\0-\b\v-\x1f\x7f-\x9f\p{Bidi_Control}]/gu, c => {
    const hex = c.charCodeAt(0).toString(16);
    return hex.length > 2 ? "\\u" + hex.padStart(4, "0") : "\\x" + hex.padStart(2, "0");
  });
}

// add is the only way that the report's strings enter the page: as text nodes.
function add(parent, ...children) {
  for (const child of children.flat(Infinity)) {
    if (child) parent.append(typeof child === "string" ? visible(child) : child);
  }
  return parent;
}

function el(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  return add(node, children);
}

const tones = ["pass", "fail", "invalid", "error", "better", "worse", "passed", "failed", "incomplete", "ok", "special"];

function tag(text, tone = text) {
  return el("span", tones.includes(tone) ? "tag " + tone : "tag", text === "not_judged" ? "not judged" : text);
}

function button(className, text, onclick) {
  return Object.assign(el("button", className, text), { type: "button", onclick });
}

function option(value, text) {
  return Object.assign(el("option", "", text), { value });
}

// A link always starts with "./", so that no path can name a scheme or a host.
function fileLink(text, path, fragment = "") {
  return Object.assign(el("a", "", text), { href: "./" + path.split("/").map(encodeURIComponent).join("/") + fragment });
}

const list = (className, items) => el("ul", className, items.map(item => el("li", "", item)));
const card = (title, caption, ...content) => el("section", "card", el("h2", "", title, " ", el("small", "", caption)), content);
const time = text => text.replace(/^(\d{4}-\d\d-\d\d)T(\d\d:\d\d):\d\dZ$/, "$1 $2 UTC");

// labelled gives a cell its column's title, which a narrow screen shows in place of the heading.
function labelled(title, cell) {
  cell.dataset.label = visible(title);
  return cell;
}

function table([heading, ...rows], className = "") {
  return el("div", "scroll", el("table", "figures " + className,
    el("thead", "", el("tr", "", heading.map(cell => el("th", "", cell)))),
    el("tbody", "", rows.map(row => el("tr", "", row.map((cell, i) => labelled(heading[i], el("td", "", cell))))))));
}

function showHead() {
  const { title, headline, facts, verdict, notices } = summary;
  add($("title"), title);
  add($("headline"), headline);
  add($("facts"), facts.filter(Boolean).map(time).join(" · "));
  $("verdict").className = "card " + verdict.tone;
  add($("verdict"), el("h2", "", verdict.title), (verdict.reasons ?? []).map(text => el("p", "prose", text)));
  add($("notices"), (notices ?? []).map(text => el("p", "notice", text)));
  $("theme").onclick = () => {
    const root = document.documentElement.dataset;
    const dark = root.theme ? root.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    root.theme = dark ? "light" : "dark";
  };
}

showHead();

