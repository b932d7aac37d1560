"use strict";
const names = document.getElementById("names");
const answer = document.getElementById("answer");
let running = new AbortController();

function element(tag, ...children) {
  const node = document.createElement(tag);
  node.append(...children);
  return node;
}

function meaning(status) {
  const title = document.getElementById("means-" + status) ?? document.getElementById("means-silence");
  return [element("h2", title.textContent), element("p", title.nextElementSibling.textContent)];
}

function checked(result) {
  const parts = meaning(result.status);
  if (result.missingFields.length > 0) {
    // In quotes, so that a stray space shows.
    parts.push(element("ul", ...result.missingFields.map(name => element("li", `"${name}"`))));
  }
  const time = element("time", new Date(result.checkedAt).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "long" }));
  time.dateTime = result.checkedAt;
  const caveat = result.status === "MATCH" ? " A match is no acceptance." : "";
  return [...parts, element("p", "True only at ", time, "." + caveat)];
}

async function check(signal) {
  const requiredFields = names.value.split("\n").filter(name => name !== "");
  const response = await fetch("json-check", {
    method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify({ requiredFields }), signal,
  });
  if (response.ok) {
    return checked(await response.json());
  }
  const parts = meaning(response.status);
  if (response.status === 400) {
    const problems = (await response.json()).error.replace("requiredFields: ", "").replace(/^has /, "the list has ");
    parts.push(element("ul", ...problems.split("\n").map(problem => element("li", problem))));
  }
  return parts;
}

// An answer is about the names that were sent, so it goes when they change.
function forget() {
  running.abort();
  running = new AbortController();
  answer.replaceChildren();
}

names.addEventListener("input", forget);
names.form.addEventListener("submit", async event => {
  event.preventDefault();
  forget();
  const { signal } = running;
  answer.append(element("p", "Checking…"));
  const parts = await check(signal).catch(() => meaning("silence"));
  if (!signal.aborted) {
    answer.replaceChildren(...parts);
    answer.scrollIntoView({ block: "nearest" });
  }
});
