// Deciding on many items at once. The user sees the count first, and exactly those decisions are sent.

import { post } from "./api.js";
import { decide } from "./deciding.js";
import { ask, counted, element, percent, tell } from "./dom.js";
import { labelWord, page, status } from "./state.js";
import { labelField, labelsIn } from "./typing.js";

const MOST = 100000;
const LEAST_CHANCE = 20; // per cent

async function send(decisions) {
  const changed = decisions.length && (await decide(decisions, true));
  if (changed) tell(`Saved ${counted(changed.length, "decisions")}. Undo takes them all back.`);
}

export async function acceptAll(filters) {
  const likely = await post("selection", { ...filters, least: 0, limit: MOST });
  const start = Math.round(100 * (filters.least || status.threshold));
  const least = element("input", {
    type: "number",
    min: LEAST_CHANCE,
    max: 99,
    required: true,
    value: Math.max(start, LEAST_CHANCE),
  });
  const chosen = () => likely.filter((one) => one.probability >= least.value / 100).slice(0, MOST);
  const summary = element("p");
  least.oninput = () => {
    const wrong = Math.round(chosen().reduce((sum, one) => sum + 1 - one.probability, 0));
    const items = new Set(chosen().map((one) => one.item)).size;
    summary.textContent = `That accepts ${counted(chosen().length, "suggestions")} on ${counted(items, status.noun)}. By their probabilities, about ${wrong.toLocaleString("en")} would be wrong.`;
  };
  least.oninput();
  const title = filters.label ? `Accept “${filters.label}” wherever it is likely?` : "Accept all likely suggestions?";
  const content = [
    element("label", {}, `The least probability in per cent, from ${percent(LEAST_CHANCE / 100)}`, least),
    summary,
  ];
  if (await ask(title, content, [["yes", "Accept them"]])) await send(chosen());
}

// The list is in the order of a search, or of how typical the texts are of a topic.
export async function labelFirst(filters, usualCount) {
  const found = await post("selection", { ...filters, skip: page().skip, limit: 5000 });
  if (!found.length) return tell(`All of these ${status.noun} have a class already.`);
  const count = element("input", {
    type: "number",
    min: 1,
    max: found.length,
    required: true,
    value: Math.min(usualCount, found.length),
  });
  const field = labelField({ required: true, value: filters.like ? "" : filters.q });
  const which = filters.view === "topic" ? "most typical" : "first";
  const content = [
    element("label", {}, `The ${labelWord()}`, field),
    element(
      "label",
      {},
      `How many of the ${which}, of ${found.length.toLocaleString("en")}${status.decides === "classes" ? " that have no class" : ""}`,
      count,
    ),
  ];
  if (!(await ask(`Label the ${which} ${status.noun}`, content, [["yes", "Label them"]]))) return;
  const labels = (await labelsIn(field.value)) ?? [];
  await send(
    found.slice(0, count.value).flatMap(({ item }) => labels.map((label) => ({ item, label, decision: "accept" }))),
  );
}
