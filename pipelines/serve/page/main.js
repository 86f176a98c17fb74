// The page's frame: what is served, the lists and their filters, and keeping all of it up to date.

import { get } from "./api.js";
import { acceptAll, labelFirst } from "./bulk.js";
import { undo } from "./deciding.js";
import { $, button, counted, element, percent, tell } from "./dom.js";
import { exportDecisions, importDecisions, writeTags } from "./files.js";
import "./keys.js";
import { openLarge } from "./large.js";
import { refreshCards, showList, showMore } from "./lists.js";
import { showsFaces } from "./people.js";
import { go, goAfresh, page, place, status, takesLabels } from "./state.js";

const SECONDS_BETWEEN_LOOKS = 3; // at what a refit or another tab has changed

const FACE_VIEWS = [
  ["people", "People"],
  ["questions", "Same person?"],
  ["alone", "Single faces"],
  ["aside", "Set aside"],
  ["all", "Photos"],
];

function views() {
  if (status.decides === "faces") return FACE_VIEWS;
  return [
    status.has_topics && ["topics", "Topics"],
    takesLabels() && ["suggestions", "Suggestions"],
    takesLabels() && ["next", "Label next"],
    takesLabels() && (status.suspects || place().view === "suspects") && ["suspects", `Suspects (${status.suspects})`],
    ["all", `All ${status.noun}`],
  ].filter(Boolean);
}

function firstView() {
  if (status.decides === "faces") return "people";
  if (!takesLabels()) return "all";
  if (status.labelled === status.items) return status.suspects ? "suspects" : "all";
  if (status.decides === "tags") return "suggestions";
  return status.has_topics && !status.labelled ? "topics" : "next";
}

function progress() {
  const { decides, estimate, labelled, items, noun } = status;
  if (!decides) return [`${counted(items, noun)}, compared by ${status.method}. There is nothing to decide here.`];
  const learning = status.is_refitting ? " Learning…" : "";
  if (decides === "faces")
    return [`${labelled.toLocaleString("en")} of ${counted(status.faces, "faces")} are in a named group.${learning}`];
  if (!takesLabels())
    return [
      `${counted(items, noun)}. You have marked ${counted(status.decisions, "results")} of ${counted(status.queries, "queries")}.${learning}`,
    ];
  const share = `${labelled.toLocaleString("en")} of ${counted(items, noun)} have a label. `;
  if (!estimate) return [share, learning];
  const interval = ` (${percent(estimate.low)} to ${percent(estimate.high)}, from ${counted(estimate.checks, "random checks")}).`;
  return [
    share,
    element("strong", {}, `The first suggestion is right ${percent(estimate.accuracy)} of the time`),
    interval,
    learning,
  ];
}

// Replace a part only if it has changed, so that an open menu or a focused button is not disturbed.
function fill(id, content, make) {
  if ($(id).dataset.content === JSON.stringify(content)) return;
  $(id).dataset.content = JSON.stringify(content);
  $(id).replaceChildren(...content.map(make));
}

function drawFrame() {
  const at = place();
  document.title = $("title").textContent = status.title;
  $("source").textContent = status.data;
  $("words").placeholder = status.knows_words
    ? `Search ${status.noun} by meaning`
    : `Find ${status.noun} by name or text`;
  $("progress").replaceChildren(...progress());
  $("undo").hidden = $("files").hidden = !status.decides;
  $("undo").disabled = !status.can_undo;
  $("write").hidden = !status.writes_tags;
  fill("notices", status.notices, (notice) => element("p", {}, notice));
  const tabs = views().map(([view, name]) => [
    view,
    name,
    view === at.view || view === { topic: "topics", group: "people" }[at.view],
  ]);
  fill("views", tabs, ([view, name, isCurrent]) =>
    button(name, () => goAfresh({ view }), { ariaCurrent: String(isCurrent) }),
  );
  drawFilters(at);
}

function drawFilters(at) {
  const offered = Object.entries(status.labels).filter(
    ([label, count]) => count || label === at.label || at.view === "suggestions",
  );
  const labels = offered.map(([label]) => label).sort((a, b) => a.localeCompare(b));
  fill("label", ["", ...labels], (value) => element("option", { value }, value || "Any label"));
  $("label").value = at.label;
  $("label").hidden = !labels.length;
  $("filters").hidden = ["next", "topics"].includes(at.view) || showsFaces();
  $("scope").hidden = !at.like && !at.q;
  $("scope").firstChild.textContent = at.like ? `Like ${at.like}` : `“${at.q}”`;
  [$("undecided").checked, $("new").checked] = [at.undecided, at.new];
  $("undecided").parentNode.hidden = !takesLabels();
  $("new").parentNode.hidden = !status.new;
  $("least").parentNode.hidden = at.view !== "suggestions";
  if (document.activeElement !== $("least")) $("least").value = at.least;
  $("least").oninput();
  const isRanked = at.q || at.like || at.view === "topic";
  $("bulk").hidden = $("filters").hidden || !takesLabels() || !(isRanked || at.view === "suggestions");
  $("bulk").textContent = at.view === "suggestions" ? "Accept all…" : "Label these…";
}

async function look({ always = false } = {}) {
  const earlier = String(status.revision);
  Object.assign(status, await get("status"));
  drawFrame();
  if (always || earlier !== String(status.revision)) await refreshCards();
}

async function showPlace() {
  if (!place().view) history.replaceState(history.state, "", `#view=${firstView()}`);
  const { open } = page();
  if (!open) $("large").close();
  $("words").value = place().q;
  drawFrame();
  await showList();
  if (open) await openLarge(open);
}

$("search").onsubmit = (event) => {
  event.preventDefault();
  go({
    view: "all",
    q: $("words").value.trim(),
    like: "",
    least: 0,
    label: place().view === "all" ? place().label : "",
  });
};
$("scope").lastChild.onclick = () => go({ q: "", like: "" });
$("label").onchange = () => go({ label: $("label").value });
$("undecided").onchange = () => go({ undecided: $("undecided").checked });
$("new").onchange = () => go({ new: $("new").checked });
$("least").oninput = () => ($("least").nextElementSibling.value = `from ${percent($("least").value)}`);
$("least").onchange = () => go({ least: Number($("least").value) });
$("bulk").onclick = () => (place().view === "suggestions" ? acceptAll(place()) : labelFirst(place(), 10));
$("back").onclick = () => history.back();
$("onward").onclick = showMore;
$("undo").onclick = undo;
$("write").onclick = writeTags;
$("more").onclick = () => $("help").showModal();
$("export").onclick = exportDecisions;
$("import").onclick = () => $("file").click();
$("file").onchange = importDecisions;

addEventListener("open", (event) => openLarge(event.detail));
addEventListener("popstate", showPlace);
addEventListener("decided", () => look({ always: true }).catch(() => {})); // the failure to save has been told
addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  tell(event.reason.message, true);
});
setInterval(() => document.hidden || look().catch(() => {}), 1000 * SECONDS_BETWEEN_LOOKS);

get("status").then((found) => {
  Object.assign(status, found);
  return showPlace();
});
