const variants = summary.variants ?? [], findings = summary.findings ?? [], { legend } = summary;
const word = outcome => ({ pass: legend.pass, fail: legend.fail, unrun: "not run" })[outcome] || outcome;
const isValid = t => t.outcome === "pass" || t.outcome === "fail";

// A case has cells, indexed by variant, which hold its repeats. Its others are
// the baseline run's trials and the extra ones that a gate asked for.
function readCases() {
  const byID = new Map();
  for (const [id, variant, repeat, outcome, seconds, expected, actual, extras] of JSON.parse($("trial-data").textContent)) {
    if (!byID.has(id)) byID.set(id, { id, cells: [], others: [] });
    const c = byID.get(id), t = { reason: "", ...extras, variant, repeat, outcome, seconds, expected, actual: actual === 0 ? expected : actual };
    (t.kind ? c.others : c.cells[variant] ??= []).push(t);
  }
  return byID;
}

const casesByID = readCases(), cases = [...casesByID.values()];
const trialKey = t => `${t.variant}.${t.repeat}${t.kind ? "." + t.kind : ""}`;

// The address holds the whole view, so that a reload, Back or a copied link restores it.
const state = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
const address = view => "#" + new URLSearchParams(Object.entries(view).filter(([, value]) => value));
const remember = change => history.replaceState(null, "", address({ ...state(), ...change }));
const viewLink = (text, view, className = "") => Object.assign(el("a", className, text), { href: address(view) });

const mean = values => values.reduce((sum, v) => sum + v, 0) / values.length;
const passRate = (cell = []) => mean(cell.filter(isValid).map(t => t.outcome === "pass" ? 1 : 0));
const scored = (cell = [], name) => cell.filter(t => isValid(t) && Object.hasOwn(t.scores ?? {}, name));
const meanScore = (cell, name) => mean(scored(cell, name).map(t => t.scores[name]));

// A filter picks single trials, or whole cases, whose columns it may choose.
const filters = new Map([
  ["", { name: "Any outcome" }],
  ["unpassed", { name: "Did not pass", trial: t => t.outcome !== "pass" && t.outcome !== "unrun" }],
  ...["pass", "fail", "invalid", "error", "unrun"].map(o => [o, { name: word(o).replace(/^./, c => c.toUpperCase()), trial: t => t.outcome === o }]),
  ["differ", { name: "Variants disagree", whole: (c, cells) => new Set(cells.map(passRate).filter(rate => rate >= 0)).size > 1 }],
  ["flaky", { name: "Repeats disagree", whole: (c, cells) => cells.map(passRate).some(rate => rate > 0 && rate < 1) }],
]);
findings.forEach((f, i) => {
  for (const way of ["worse", "better"]) {
    const ids = new Set(f[way].ids);
    const whole = c => ids.has(c.id) || !f.columns && variants.some(v => ids.has(`${c.id}/${v.label}`)); // as earlier releases named them
    if (ids.size) filters.set(`${way}-${i}`, { name: `${f[way].title}: ${f.treatment}`, whole, columns: f.columns, finding: f });
  }
});
summary.causes.slice(1).forEach(([, , text], i) => filters.set(`cause-${i + 1}`, { name: "Cause: " + text.slice(0, 50), trial: t => t.cause === i + 1 }));

// haystack holds every text of a trial, with its values as they are shown.
function haystack(t) {
  const d = t.detail ?? {}, shown = json => json.includes("\\") ? indentJSON(json) : json;
  const texts = value => typeof value === "string" ? value : value && typeof value === "object" ? Object.values(value).map(texts).join("\n") : "";
  return t.haystack ??= texts([
    t.reason, t.task, t.source, t.boundary, t.keywords, shown(t.expected), shown(t.actual), d,
    Object.keys({ ...t.scores, ...d.rationale }), Object.keys(d.skills ?? {}).filter(name => d.skills[name]),
  ]).toLowerCase();
}

// select returns the view's columns, and its cases with the trials that matched.
function select({ q = "", show = "", variant = "" }) {
  const filter = filters.get(show) ?? filters.get(""), query = q.trim().toLowerCase(), chosen = variant !== "" && variants[Number(variant)];
  let columns = chosen ? [Number(variant)] : filter.columns ?? variants.map((_, i) => i);
  if (chosen && show === "differ" && chosen.baseline >= 0) columns = [chosen.baseline, ...columns];
  const rows = [];
  for (const c of cases) {
    const cells = columns.map(i => c.cells[i]).filter(Boolean), named = c.id.toLowerCase().includes(query);
    if (filter.whole && !filter.whole(c, cells)) continue;
    const matched = cells.flat().filter(t => (!filter.trial || filter.trial(t)) && (named || haystack(t).includes(query)));
    if (matched.length) rows.push({ c, matched });
  }
  return { columns, rows, filter };
}

