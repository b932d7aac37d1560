const pageSize = 50; // cases
const maxMarks = 12; // repeats drawn in one cell
const glyphs = { pass: "✓", fail: "✕", partial: "◐", invalid: "?", error: "!", unrun: "–", special: "✓" };
const allTrials = cases.flatMap(c => c.cells.flat());

// The table shows one score: the suite's own choice, a total, or the first that all variants have.
const scoreNames = [...new Set(allTrials.flatMap(t => Object.keys(t.scores ?? {})))]
  .filter(name => !name.startsWith("#") && variants.every((_, i) => cases.some(c => scored(c.cells[i], name).length)));
const leadScore = [legend.score, "total", scoreNames[0]].find(name => scoreNames.includes(name));

// notable is the trial that a click on a case opens: the treatment's, and one that did not pass.
function notable(trials) {
  const rank = t => (t.outcome === "unrun" ? 4 : t.outcome === "pass" ? 2 : 0) + (variants[t.variant].baseline < 0 ? 1 : 0);
  return trials.reduce((best, t) => rank(t) < rank(best) ? t : best);
}

function caseRow({ c, matched }, columns, open) {
  const trial = notable(matched), isMatch = new Set(matched);
  const toggle = (t, shut) => change({ case: shut ? "" : c.id, trial: shut ? "" : trialKey(t), sides: "", all: "" });
  const mark = (t, spelled) => {
    const node = button(`mark ${tone(t)}${isMatch.has(t) ? "" : " excluded"}`, spelled ? word(t.outcome) : glyphs[tone(t)], () => toggle(t, t === open));
    node.title = node.ariaLabel = visible(`${c.id}, ${trialName(t)}`);
    node.dataset.focus = `${trialKey(t)} ${c.id}`;
    return node;
  };
  const cell = i => {
    const repeats = c.cells[i], earlier = c.others.filter(t => t.kind === "earlier" && t.variant === i && isValid(t));
    if (!repeats) return el("span", "muted", "not run");
    // Where not all fit, those that matched and those that did not pass come first.
    const rank = t => (isMatch.has(t) ? 0 : 2) + (t.outcome === "pass" ? 1 : 0);
    const drawn = repeats.toSorted((a, b) => rank(a) - rank(b)).slice(0, maxMarks).sort((a, b) => a.repeat - b.repeat);
    const passes = trials => `${trials.filter(t => t.outcome === "pass").length} of ${trials.length}`;
    const broke = passRate(repeats) < passRate(earlier);
    return [
      drawn.map(t => mark(t, repeats.length === 1 && (legend.pass || t.outcome === "unrun"))),
      repeats.length > maxMarks && el("span", "muted", `${passes(repeats)} passed `),
      leadScore && [el("span", "score", cellScore(repeats, leadScore)), " ", scoreDelta(c, i, leadScore)],
      earlier.length && tag(earlier.length > 1 ? `was ${passes(earlier)}` : `was ${word(earlier[0].outcome)}`, broke ? "worse" : "better"),
    ];
  };
  const name = button("case", c.id, () => toggle(trial, open));
  Object.assign(name, { ariaExpanded: Boolean(open) }).dataset.focus = c.id;
  const standing = Object.hasOwn(legend.standings ?? {}, c.id) && legend.standings[c.id];
  return el("tr", "row",
    el("td", "", name, " ", standing && tag(standing)),
    columns.map(i => labelled(variants.length > 1 ? variants[i].label : "", el("td", "marks", cell(i)))),
    columns.length === 1 && el("td", "why", [trial.reason.slice(0, 300), legend.noRate && trial.task].filter(Boolean).join(" · ")));
}

function render() {
  const view = state(), { columns, rows, filter } = select(view);
  const pages = Math.max(1, Math.ceil(rows.length / pageSize)), opened = rows.findIndex(row => row.c.id === view.case);
  const page = opened >= 0 ? Math.floor(opened / pageSize) + 1 : Math.min(Math.max(1, Math.trunc(view.page) || 1), pages);
  const titles = columns.map(i => [variants.length > 1 ? variants[i].label : "outcome", leadScore && el("small", "", "and mean " + leadScore)]);
  const heading = ["case", ...titles, ...titles.length === 1 ? ["reason"] : []], focused = document.activeElement.dataset.focus;
  $("cases").replaceChildren(
    el("thead", "", el("tr", "", heading.map(title => el("th", "", title)))),
    el("tbody", "", rows.slice((page - 1) * pageSize, page * pageSize).map(row => {
      if (row.c.id !== view.case) return caseRow(row, columns);
      const trial = row.c.cells.flat().find(t => trialKey(t) === view.trial) ?? notable(row.matched);
      const detail = Object.assign(el("td", "", caseDetail(row, trial, view, filter.finding)), { colSpan: heading.length });
      return [caseRow(row, columns, trial), el("tr", "open", detail)];
    })));
  if (focused) [...$("cases").querySelectorAll("[data-focus]")].find(node => node.dataset.focus === focused)?.focus({ preventScroll: true });

  const unrun = cases.filter(c => c.cells.flat().every(t => t.outcome === "unrun")).length, absent = summary.tableCases - cases.length;
  $("shown").textContent = `${count(rows.length)} of ${count(cases.length)} cases` +
    (unrun ? `; ${count(unrun)} not run` : "") + (absent > 0 ? `; the table has ${count(absent)} more, which this run left out` : "");
  if ($("search").value !== (view.q ?? "")) $("search").value = view.q ?? "";
  $("outcome").value = filters.has(view.show) ? view.show : "";
  $("variant").value = view.variant ?? "";
  $("clear").hidden = !view.q && !view.show && !view.variant;
  $("pager").hidden = pages === 1;
  $("page").value = page;
  $("pages").textContent = "of " + count(pages);
  $("previous").disabled = page === 1;
  $("next").disabled = page === pages;
  return page;
}

let page;
const closed = { case: "", trial: "", sides: "", all: "" };

function change(view) {
  remember({ page: page > 1 && page, ...view });
  page = render();
}

// reveal brings the open case, or else the top of the table, before the reader.
function reveal() {
  const target = document.querySelector(".case[aria-expanded=true]") ?? $("cases-title");
  target.focus({ preventScroll: true });
  target.scrollIntoView();
}

function turnTo(number) {
  change({ ...closed, page: number });
  reveal();
}

const present = new Set(allTrials.map(tone));
add($("outcome"), [...filters].map(([value, { name }]) => (value !== "unrun" || present.has("unrun")) && option(value, name)));
add($("variant"), variants.map((v, i) => option(i, v.label)));
$("variant").hidden = variants.length < 2;
add($("legend"), !legend.pass && Object.entries({ pass: "pass", fail: "fail", partial: "below full marks", invalid: "invalid", error: "error", unrun: "not run" })
  .map(([name, text]) => present.has(name) && el("span", "", el("span", "mark " + name, glyphs[name]), text)));
$("search").oninput = $("outcome").onchange = $("variant").onchange =
  () => change({ ...closed, page: "", q: $("search").value, show: $("outcome").value, variant: $("variant").value });
$("clear").onclick = event => (event.preventDefault(), change({ ...closed, page: "", q: "", show: "", variant: "" }));
$("previous").onclick = () => turnTo(page - 1);
$("next").onclick = () => turnTo(page + 1);
$("page").onchange = () => turnTo($("page").value);
onhashchange = () => {
  page = render();
  if (location.hash) reveal();
};
// A link to the view that is already shown changes no address.
$("answer").onclick = ({ target }) => void (target.hash && target.hash === location.hash && reveal());
onhashchange();
