const part = (title, ...content) => [el("h4", "", title), content];
const brief = n => Number(n.toPrecision(3)).toString();
const signed = n => (n > 0 ? "+" : "") + brief(n);

// indentJSON lays out JSON text token by token, so that no number is rounded.
function indentJSON(text) {
  try {
    JSON.parse(text);
  } catch {
    return text; // it was cut
  }
  let depth = 0;
  const newline = () => "\n" + "  ".repeat(depth);
  const token = /"[^"\\]*(?:\\.[^"\\]*)*"|\{\s*\}|\[\s*\]|[{}[\],:]|\s+/g;
  if (text.trimStart().startsWith('"')) return JSON.parse(text);
  return text.replace(token, t => {
    if (t[0] === '"') return JSON.stringify(JSON.parse(t));
    if (t === "{" || t === "[") return depth++, t + newline();
    if (t === "}" || t === "]") return depth--, newline() + t;
    return t === "," ? t + newline() : t === ":" ? ": " : t.trim();
  });
}

// values marks the lines that only one of a fail's two values has.
function values(t) {
  const [expected, actual] = [t.expected, t.actual].map(json => json && json !== "null" && (indentJSON(json) || '""').split(/(?<=\n)/));
  const bare = line => line.replace(/,?\n?$/, "");
  const show = (title, lines, other, tone) => {
    const shared = new Set((other || []).map(bare)), comparable = t.outcome === "fail" && lines && lines.some(line => shared.has(bare(line)));
    return lines && part(title, el("pre", "value", comparable ? lines.map(line => shared.has(bare(line)) ? line : el("span", tone, line)) : lines.join("")));
  };
  if (t.detail?.tests || !actual && t.expected === '""') return []; // the tests say the same and more, or there is nothing to say
  return t.expected === t.actual ? show("Expected, and actual", actual) : [show("Expected", expected, actual, "added"), show("Actual", actual, expected, "removed")];
}

function diff(text) {
  const tone = line => /^(diff |@@|\+\+\+ |--- )/.test(line) ? "hunk" : line[0] === "+" ? "added" : line[0] === "-" ? "removed" : "";
  return el("pre", "diff", text.split(/(?<=\n)/).map(line => el("span", tone(line), line)));
}

function timeline(calls) {
  return el("ol", "calls", calls.map(c => el("li", "", el("details", "",
    el("summary", "", tag(c.status || "unknown"), " ", el("b", "", c.name), " ", el("span", "muted", c.kind), " ", el("code", "", c.input?.slice(0, 200))),
    c.input && el("pre", "", c.input), c.output && el("pre", "", c.output)))));
}

// testResults folds away the tests that only had to keep passing, and did.
function testResults(tests) {
  const item = t => [tag(t.status, t.ok ? "pass" : "fail"), " ", el("code", "", t.name), " ",
    el("span", "muted", t.list === "failToPass" ? "fail to pass" : "pass to pass")];
  const quiet = tests.filter(t => t.ok && t.list !== "failToPass");
  return [
    list("plain", [...tests.filter(t => !t.ok), ...tests.filter(t => t.ok && t.list === "failToPass")].map(item)),
    quiet.length && el("details", "", el("summary", "muted", `${count(quiet.length)} still passing`), list("plain", quiet.map(item))),
  ];
}

// outOf gives a score with its scale. An expectation, which has # in front, is met or not.
function outOf(name, score, top) {
  if (name.startsWith("#") && !top && (score === 0 || score === 1)) return score ? "met" : "not met";
  return top ? `${brief(score)} of ${brief(top)}` : brief(score);
}

function grades(scores = {}, { rationale = {}, outOf: tops = {} }) {
  const names = [...new Set([...Object.keys(scores), ...Object.keys(rationale)])];
  const grade = name => {
    const text = outOf(name, scores[name], Object.hasOwn(tops, name) && tops[name]);
    return tag(text, text === "met" ? "pass" : text === "not met" ? "fail" : "");
  };
  return names.length && part("Scores", list("plain", names.map(name => [
    el("b", "", name), " ", Object.hasOwn(scores, name) && grade(name), " ",
    Object.hasOwn(rationale, name) && el("span", "prose", rationale[name]),
  ])));
}

function cellScore(cell, name) {
  const [first] = scored(cell, name), tops = first?.detail?.outOf ?? {};
  return first && outOf(name, meanScore(cell, name), Object.hasOwn(tops, name) && tops[name]);
}

// scoreDelta sets a variant's mean score in a case against its baseline's.
function scoreDelta(c, variant, name) {
  const delta = meanScore(c.cells[variant], name) - meanScore(c.cells[variants[variant].baseline], name);
  return !Number.isNaN(delta) && tag(delta ? signed(delta) : "±0", delta > 0 ? "better" : delta < 0 ? "worse" : "");
}

function scoreTable(c, columns) {
  const names = [...new Set(columns.flatMap(i => c.cells[i]).flatMap(t => Object.keys(t.scores ?? {})))].sort();
  return names.length && columns.length > 1 && table([
    ["mean score in this case", ...columns.map(i => variants[i].label)],
    ...names.map(name => [name, ...columns.map(i => [cellScore(c.cells[i], name) || "not scored", " ", scoreDelta(c, i, name)])]),
  ], "scores");
}

// A mark is green only for a pass that is called one, and amber for a fail that earned part of its score.
function tone(t) {
  if (t.outcome === "pass" && legend.pass) return "special";
  if (t.outcome === "fail" && legend.noRate) return "unrun";
  return t.outcome === "fail" && legend.score && t.scores?.[legend.score] > 0 ? "partial" : t.outcome;
}

function expenses(t, d) {
  const u = t.usage;
  return [
    known(d.agentSeconds) ? `agent time ${brief(d.agentSeconds)}s` : t.seconds > 0 && (t.seconds < 1 ? `${brief(t.seconds * 1000)}ms` : `${brief(t.seconds)}s`),
    u && `${count(u.input + u.cacheRead + u.cacheWrite + u.output)} tokens (${count(u.output)} out)`,
    u && (known(u.cost) ? "$" + brief(u.cost) : "cost not measured"),
    known(d.toolCalls) && `tool calls ${d.toolCalls}`,
    known(d.mcpCalls) && `MCP calls ${d.mcpCalls}`,
    d.failedMcpCalls > 0 && `failed MCP calls ${d.failedMcpCalls}`,
    ...Object.entries(d.skills ?? {}).map(([name, loaded]) => `skill ${name} ${loaded ? "loaded" : "not loaded"}`),
    d.limit && `limit reached: ${d.limit}`,
    t.reusedFrom && `reused from ${t.reusedFrom}`,
  ].filter(Boolean).join(" · ");
}

function trialBody(t) {
  const d = t.detail ?? {};
  if (t.outcome === "unrun") return el("p", "muted", "The run ended before this trial had a verdict.");
  return [
    el("p", "muted", expenses(t, d)),
    t.whole && el("p", "warning", "Long texts are cut here. ", fileLink("Open the full values", t.whole)),
    t.reason && part(t.outcome === "pass" && legend.pass ? "Why it was " + legend.pass : "Reason", el("pre", "reason", t.reason)),
    d.failure && part("What the tests said", el("pre", "failure", d.failure)),
    d.swebenchResolved !== undefined && part("SWE-bench's rule", el("p", "", d.swebenchResolved ? "resolved" : "not resolved")),
    values(t),
    grades(t.scores, d),
    d.tests && part("Tests", testResults(d.tests)),
    d.calls && part("Tool calls", timeline(d.calls)),
    d.diff && part("Diff", diff(d.diff)),
    (d.answer || d.claim) && part(known(d.agentSeconds) ? "The agent's last word" : "The answer", d.claim && tag("claims: " + d.claim), d.answer && el("pre", "answer", d.answer)),
    d.reset && part("Put back before grading", list("", d.reset)),
    d.repairs && part("Repairs to the task", list("", d.repairs)),
    d.notes && part("Notes", list("", d.notes)),
    t.evidence && part("Evidence", list("plain files", t.evidence.map(path => fileLink(path.split("/").at(-1), path)))),
  ];
}

function trialName(t) {
  const when = { earlier: "before, in the baseline run", extra: "extra trial" }[t.kind] ?? (summary.findings?.some(f => f.acrossRuns) && "now");
  return [when, variants.length > 1 && variants[t.variant].label, `repeat ${t.repeat}`].filter(Boolean).join(", ") + ": " + word(t.outcome);
}

// side shows one trial, with a choice of the others.
function side(trials, first, onchoice) {
  const choice = el("select", "", trials.map((t, i) => option(i, trialName(t))));
  Object.assign(choice, { ariaLabel: "Trial", value: trials.indexOf(first), hidden: trials.length === 1 });
  const outcome = el("span"), body = el("div"), chosen = () => trials[choice.value];
  const draw = () => {
    outcome.replaceChildren(tag(word(chosen().outcome), tone(chosen()).replace("partial", "incomplete")));
    body.replaceChildren();
    add(body, trialBody(chosen()));
  };
  choice.onchange = () => (draw(), onchoice(chosen()));
  draw();
  return el("article", "side", el("div", "controls", outcome, choice), body);
}

// counterparts returns the trial with what it is best read beside, the earlier or the baseline on the left.
function counterparts(trial, offered, finding) {
  const like = trials => trials.find(t => isValid(t) && t.outcome !== trial.outcome && (t.kind || finding)) ?? trials.find(t => t.repeat === trial.repeat) ?? trials[0];
  const under = (variant, kind) => like(offered.filter(t => t.variant === variant && t.kind === kind));
  const earlier = (!finding || finding.acrossRuns) && under(trial.variant, "earlier"), before = earlier || under(variants[trial.variant].baseline);
  return before ? [before, trial] : [trial, variants.map((v, i) => v.baseline === trial.variant && under(i)).find(Boolean)];
}

// caseDetail offers only the trials that the filter matched, unless the view asks for all.
function caseDetail({ c, matched }, trial, view, finding) {
  const all = c.cells.flat(), narrowed = !view.all && matched.includes(trial) && matched.length < all.length;
  const offered = narrowed ? [...matched, ...c.others.filter(t => t.kind === "earlier" && matched.some(m => m.variant === t.variant))] : [...all, ...c.others];
  const named = (view.sides ?? "").split(",").map(key => offered.find(t => trialKey(t) === key)).filter(Boolean);
  const pair = named.length ? named : counterparts(trial, offered, finding).filter(Boolean);
  const { task, source, boundary } = all.find(t => t.task || t.source || t.boundary) ?? {};
  const request = all.find(t => t.detail?.request)?.detail.request;
  const node = el("div", "",
    task && task !== request && el("p", "prose", task),
    source && el("p", "muted", "Source: " + source),
    boundary && el("p", "muted", "Boundary: " + boundary),
    request && part("The request", el("pre", "request", request)),
    scoreTable(c, [...new Set(offered.filter(t => !t.kind).map(t => t.variant))]),
    narrowed && el("p", "muted", `${count(matched.length)} of this case's ${count(all.length)} trials matched. `,
      viewLink("Compare with the others", { ...view, trial: trialKey(trial), sides: "", all: "1" })),
    el("div", "sides", pair.map((t, i) => side(offered, t, chosen => {
      pair[i] = chosen;
      remember({ sides: pair.map(trialKey).join(",") });
    }))));
  node.id = "detail";
  return node;
}

