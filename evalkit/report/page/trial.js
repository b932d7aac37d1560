const part = (title, ...content) => [el("h4", "", title), content];
const list = (className, items) => el("ul", className, items.map(item => el("li", "", item)));
const brief = n => Number(n.toPrecision(3)).toString();

// indentJSON lays out JSON text token by token, so that no number is rounded.
function indentJSON(text) {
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

function value(title, json) {
  return json && json !== "null" && part(title, el("pre", "", indentJSON(json) || '""'));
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

function grades(scores = {}, rationale = {}) {
  const names = [...new Set([...Object.keys(scores), ...Object.keys(rationale)])];
  return names.length && part("Scores", list("plain", names.map(name => [
    el("b", "", name), " ", Object.hasOwn(scores, name) && tag(brief(scores[name])), " ",
    Object.hasOwn(rationale, name) && el("span", "prose", rationale[name]),
  ])));
}

// A link always starts with "./", so that no path can name a scheme or a host.
function evidenceLink(path) {
  return Object.assign(el("a", "", path), { href: "./" + path.split("/").map(encodeURIComponent).join("/") });
}

function expenses(t, d) {
  const u = t.usage;
  return [
    known(d.agentSeconds) ? `agent time ${brief(d.agentSeconds)}s` : `${brief(t.seconds)}s`,
    u && `${count(u.input + u.cacheRead + u.cacheWrite + u.output)} tokens (${count(u.output)} out)`,
    u && (known(u.cost) ? "$" + brief(u.cost) : "cost not measured"),
    known(d.toolCalls) && `tool calls ${d.toolCalls}`,
    known(d.mcpCalls) && `MCP calls ${d.mcpCalls}`,
    d.failedMcpCalls > 0 && `failed MCP calls ${d.failedMcpCalls}`,
    d.limit && `limit reached: ${d.limit}`,
    t.reusedFrom && `reused from ${t.reusedFrom}`,
  ].filter(Boolean).join(" · ");
}

function trialBody(t) {
  const d = t.detail ?? {};
  return [
    el("p", "muted", expenses(t, d)),
    t.reason && part("Reason", el("pre", "reason", t.reason)),
    d.swebenchResolved !== undefined && part("SWE-bench's rule", el("p", "", d.swebenchResolved ? "resolved" : "not resolved")),
    value("Expected", t.expected), value("Actual", t.actual),
    grades(t.scores, d.rationale),
    d.tests && part("Tests", testResults(d.tests)),
    d.calls && part("Tool calls", timeline(d.calls)),
    d.diff && part("Diff", diff(d.diff)),
    (d.answer || d.claim) && part("The agent's last word", d.claim && tag("claims: " + d.claim), d.answer && el("pre", "answer", d.answer)),
    d.reset && part("Put back before grading", list("", d.reset)),
    d.repairs && part("Repairs to the task", list("", d.repairs)),
    d.notes && part("Notes", list("", d.notes)),
    t.evidence && part("Evidence", list("plain", t.evidence.map(evidenceLink))),
  ];
}

// side shows one trial of a case, with a choice of any other.
function side(trials, first) {
  const name = t => `${summary.variants[t.variant].label}, repeat ${t.repeat}: ${t.outcome}`;
  const choice = el("select", "", trials.map((t, i) => option(i, name(t))));
  choice.ariaLabel = "Trial";
  choice.value = trials.indexOf(first);
  choice.hidden = trials.length === 1;
  const node = el("article", "side"), outcome = el("span"), body = el("div");
  choice.onchange = () => {
    const t = trials[choice.value];
    outcome.replaceChildren(tag(t.outcome));
    body.replaceChildren();
    add(body, trialBody(t));
  };
  choice.onchange();
  return add(node, el("div", "controls", outcome, choice), body);
}

// caseDetail sets a trial beside its counterpart, the baseline on the left.
function caseDetail(c, trial) {
  const like = variant => c.cells[variant]?.find(t => t.repeat === trial.repeat) ?? c.cells[variant]?.[0];
  const baseline = like(summary.variants[trial.variant].baseline);
  const treatment = like(summary.variants.findIndex((v, i) => v.baseline === trial.variant && c.cells[i]));
  const pair = baseline ? [baseline, trial] : [trial, treatment];
  const node = el("div", "",
    trial.task && el("p", "prose", trial.task),
    trial.source && el("p", "muted", "Source: " + trial.source),
    trial.boundary && el("p", "muted", "Boundary: " + trial.boundary),
    el("div", "sides", pair.map(t => t && side(c.cells.flat(), t))));
  node.id = "detail";
  return node;
}

