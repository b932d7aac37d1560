const pageSize = 50; // cases
const maxMarks = 20; // repeats drawn in one cell
const glyphs = { pass: "✓", fail: "✕", invalid: "?", error: "!" };

// Each case has cells, indexed by variant, which hold its repeats.
function readCases() {
  const byID = new Map();
  for (const { id, v: variant = 0, r: repeat, o: outcome, e: expected, a: actual = expected, ...trial } of JSON.parse($("trial-data").textContent)) {
    if (!byID.has(id)) byID.set(id, { id, cells: [] });
    Object.assign(trial, { variant, repeat, outcome, expected, actual, reason: trial.reason ?? "" });
    (byID.get(id).cells[variant] ??= []).push(trial);
  }
  return [...byID.values()];
}

const cases = readCases();
const view = { cases, columns: [], page: 1 };

// passRate is NaN for a cell with no valid trial.
function passRate(cell) {
  const having = outcome => cell.filter(t => t.outcome === outcome).length;
  return having("pass") / (having("pass") + having("fail"));
}

function hasOutcome(cells, wanted) {
  switch (wanted) {
    case "": return cells.length > 0;
    case "differ": return new Set(cells.map(passRate).filter(rate => rate >= 0)).size > 1;
    case "flaky": return cells.map(passRate).some(rate => rate > 0 && rate < 1);
    case "unpassed": return cells.flat().some(t => t.outcome !== "pass");
    default: return cells.flat().some(t => t.outcome === wanted);
  }
}

function applyFilters() {
  const query = $("search").value.trim().toLowerCase(), outcome = $("outcome").value, variant = $("variant").value;
  const holds = text => text?.toLowerCase().includes(query);
  view.columns = variant ? [Number(variant)] : (summary.variants ?? []).map((_, i) => i);
  const baseline = variant && outcome === "differ" ? summary.variants[variant].baseline : -1;
  if (baseline >= 0) view.columns.unshift(baseline);
  view.cases = cases.filter(c => {
    const cells = view.columns.map(i => c.cells[i]).filter(Boolean);
    return hasOutcome(cells, outcome) && (holds(c.id) || cells.flat().some(t => holds(t.reason) || holds(t.task)));
  });
  showPage(1);
}

// toggle opens a trial below its row, or closes it if it is the open one.
function toggle(row, c, trial) {
  const open = document.querySelector("tr.open");
  open?.previousSibling.querySelector(".case").setAttribute("aria-expanded", false);
  open?.remove();
  if (open?.trial === trial) return;
  const cell = Object.assign(el("td", "", caseDetail(c, trial)), { colSpan: row.cells.length });
  row.after(Object.assign(el("tr", "open", cell), { trial }));
  row.querySelector(".case").setAttribute("aria-expanded", true);
}

function caseRow(c) {
  const row = el("tr", "row");
  const trials = view.columns.flatMap(i => c.cells[i] ?? []);
  const notable = trials.find(t => t.outcome !== "pass") ?? trials[0];
  const mark = t => {
    const node = button("mark " + t.outcome, glyphs[t.outcome], () => toggle(row, c, t));
    node.title = node.ariaLabel = `repeat ${t.repeat}: ${t.outcome}`;
    return node;
  };
  const cell = repeats => [
    repeats.slice(0, maxMarks).map(mark),
    repeats.length > maxMarks && el("span", "muted", `… ${repeats.filter(t => t.outcome === "pass").length} passes in ${repeats.length}`),
  ];
  return add(row,
    el("td", "", button("case", c.id, () => toggle(row, c, notable))),
    view.columns.map(i => el("td", "", c.cells[i] ? cell(c.cells[i]) : el("span", "muted", "not run"))),
    view.columns.length === 1 && el("td", "why", notable.reason.slice(0, 300)));
}

function showPage(page) {
  const pages = Math.max(1, Math.ceil(view.cases.length / pageSize));
  view.page = Math.min(Math.max(1, Math.trunc(page) || 1), pages);
  const start = (view.page - 1) * pageSize, shown = view.cases.slice(start, start + pageSize);
  const titles = view.columns.map(i => summary.variants.length > 1 ? summary.variants[i].label : "outcome");
  $("cases").replaceChildren(
    el("thead", "", el("tr", "", ["case", ...titles, ...titles.length === 1 ? ["reason"] : []].map(t => el("th", "", t)))),
    el("tbody", "", shown.map(caseRow)));
  $("shown").textContent = `${count(view.cases.length)} of ${count(cases.length)} cases`;
  $("pager").hidden = pages === 1;
  $("page").value = view.page;
  $("pages").textContent = "of " + count(pages);
  $("previous").disabled = view.page === 1;
  $("next").disabled = view.page === pages;
}

add($("variant"), (summary.variants ?? []).map((v, i) => option(i, v.label)));
$("variant").hidden = $("variant").length <= 2;
add($("legend"), Object.entries(glyphs).map(([outcome, glyph]) => el("span", "", el("span", "mark " + outcome, glyph), outcome)));
$("search").oninput = $("outcome").onchange = $("variant").onchange = applyFilters;
$("previous").onclick = () => showPage(view.page - 1);
$("next").onclick = () => showPage(view.page + 1);
$("page").onchange = () => showPage(Number($("page").value));
applyFilters();
