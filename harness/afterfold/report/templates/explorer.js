const getElement = (id) => document.getElementById(id);
const bytes = Uint8Array.from(atob(getElement("probes").textContent), (c) => c.charCodeAt(0));
const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
const { texts, scripts } = await new Response(stream).json();

// Strings are appended as text nodes, so nothing that a backend returned is read as markup.
function createElement(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
}

function setOptions(select, choices) {
  const previous = select.value;
  select.replaceChildren();
  for (const [value, label] of choices) select.add(new Option(label, value, false, `${value}` === previous));
}

const getProbes = () => scripts[getElement("script").value]?.[1] ?? [];

function showScript() {
  const backends = new Set(getProbes().flatMap(([, rows]) => rows.map(([backend]) => backend)));
  setOptions(getElement("missed"), [["", "(show all)"], ...[...backends].map((each) => [each, texts[each]])]);
  showProbes();
}

function showProbes() {
  const selected = getElement("missed").value;
  const isMissed = ([backend, recalled]) => `${backend}` === selected && recalled === false;
  const matches = [...getProbes().entries()].filter(([, [, rows]]) => !selected || rows.some(isMissed));
  const getLabel = ([id, kind, query]) => `${id} (${texts[kind]}) ${texts[query].slice(0, 120)}`;
  setOptions(getElement("probe"), matches.map(([index, [description]]) => [index, getLabel(description)]));
  showProbe();
}

function showProbe() {
  const probe = getProbes()[getElement("probe").value];
  if (!probe) return getElement("opened").replaceChildren(createElement("p", "", "There is no such probe."));
  const [[, , query, answer, evidence], rows] = probe;
  const lines = Object.entries({ Question: query, Answer: answer, Evidence: evidence })
    .filter(([, text]) => text)
    .map(([name, text]) => createElement("p", "", createElement("b", "", `${name}: `), texts[text]));
  getElement("opened").replaceChildren(...lines, createElement("p", ""), createElement("div", "answers", ...rows.map(createCard)));
}

function createCard([backend, recalled, outcome, count, hits]) {
  const verdict = createElement("span", recalled ? "good" : recalled === false ? "bad" : "", texts[outcome]);
  const excerpts = hits.flatMap(([rank, text, holds]) => {
    const suffix = { answer: ": the answer", outdated: ": an outdated value" }[texts[holds]] ?? "";
    const title = rank ? `Hit ${rank} of ${count}` : "Standing text";
    return [createElement("small", "", title + suffix), createElement("pre", texts[holds], texts[text])];
  });
  return createElement("article", "", createElement("div", "", createElement("b", "", texts[backend]), " ", verdict), ...excerpts);
}

setOptions(getElement("script"), scripts.map(([name], index) => [index, name]));
getElement("script").onchange = showScript;
getElement("missed").onchange = showProbes;
getElement("probe").onchange = showProbe;
showScript();
