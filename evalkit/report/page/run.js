const colours = 6; // see .series0 and the rest

function svg(name, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) node.setAttribute(key, value);
  return add(node, children);
}

// trend draws each of this run's variants over the runs, and lists the figures below.
function trend({ trend: points, folder }) {
  if (!points) return false;
  if (points.length < 2) return el("p", "trend muted", "No earlier run to compare with.");
  const labels = (points.at(-1).rates ?? []).map(rate => rate.label), rateOf = (p, label) => p.rates?.find(rate => rate.label === label);
  const x = i => 38 + 254 * i / (points.length - 1), y = rate => 74 - 66 * rate;
  const series = labels.map((label, n) => {
    const drawn = points.map((p, i) => ({ p, i, ...rateOf(p, label) })).filter(d => known(d.rate));
    return svg("g", { class: "series" + n % colours },
      svg("polyline", { points: drawn.map(d => `${x(d.i)},${y(d.rate)}`).join(" ") }),
      drawn.map(d => svg("circle", { cx: x(d.i), cy: y(d.rate), r: 3, class: d.p.unlike ? "unlike" : "" }, svg("title", {}, `${time(d.p.when)}: ${d.counts}`))));
  });
  const grid = [0, 0.5, 1].map(rate => [svg("line", { x1: 34, x2: 296, y1: y(rate), y2: y(rate) }), svg("text", { x: 30, y: y(rate) + 3 }, rate * 100 + "%")]);
  const runs = points.toReversed().map(p => [
    p.run ? Object.assign(el("a", "", time(p.when)), { href: "../" + [p.run, folder, "report.html"].map(encodeURIComponent).join("/") }) : el("b", "", "This run"),
    el("span", "muted", [p.revision, p.unlike].filter(Boolean).map(text => " · " + text)),
    labels.map(label => rateOf(p, label) && el("div", "", labels.length > 1 && label + ": ", rateOf(p, label).counts)),
  ]);
  return el("div", "trend",
    svg("svg", { viewBox: "0 0 300 82", role: "img", "aria-label": `Pass rate over ${points.length} runs, which are listed below` }, grid, series),
    labels.length > 1 && el("p", "keys", labels.map((label, n) => el("span", "series" + n % colours, label))),
    el("details", "", el("summary", "muted", `Pass rate over ${points.length} runs`, points.some(p => p.unlike) && "; hollow: a part, or other cases"), list("plain", runs)));
}

function suiteCard(s) {
  const link = (text, show, className = "") => Object.assign(fileLink(text, s.folder + "/report.html", show && "#show=" + show), { className });
  const changes = (s.changes ?? []).map((c, i) => el("p", "", c.text, " ", tag(c.verdict), " ",
    c.worse && link(c.worse, `worse-${i}`, "tag worse"), " ", c.better && link(c.better, `better-${i}`, "tag better")));
  const causes = s.causes.slice(1).map(([trials, outcome, text], i) => el("li", "",
    el("b", "", trials), el("span", "", outcome && tag(outcome)), link(text, outcome ? `cause-${i + 1}` : "unpassed")));
  return el("section", "card suite",
    el("div", "",
      el("h2", "", link(s.folder), " ", tag(s.verdict.title.toLowerCase(), s.verdict.tone), " ", s.model && el("small", "", s.model + " model")),
      el("p", "", s.headline),
      s.verdict.tone !== "measured" && (s.verdict.reasons ?? []).map(text => el("p", "problem " + s.verdict.tone, text)),
      changes, causes.length && el("ul", "causes", causes)),
    trend(s));
}

add($("answer"), (summary.suites ?? []).map(suiteCard));
