// Typed labels: completing the known ones, and confirming a new one.

import { $, ask, element } from "./dom.js";
import { labelWord, status } from "./state.js";

const keyOf = (label) =>
  label.length === 1 && status.decides === "classes" ? label : label.normalize("NFKC").toLowerCase();

// A nested tag is known by its last name too.
function knownAs(typed) {
  const known = Object.keys(status.labels);
  return (
    known.find((label) => keyOf(label) === keyOf(typed)) ??
    known.find((label) => keyOf(label.split("|").at(-1)) === keyOf(typed))
  );
}

// Return the known label that has most of the typed one's pairs of letters, if any has half of them.
function closestTo(typed) {
  const pairsOf = (text) => new Set([...` ${text.toLowerCase()}`].map((_, at, all) => all.slice(at, at + 2).join("")));
  const own = pairsOf(typed);
  const likeness = (label) => {
    const pairs = pairsOf(label);
    const shared = [...own].filter((pair) => pairs.has(pair)).length;
    return keyOf(label).startsWith(keyOf(typed)) ? 1 + shared / pairs.size : (2 * shared) / (own.size + pairs.size);
  };
  const [best] = Object.keys(status.labels)
    .map((label) => [likeness(label), label])
    .sort((a, b) => b[0] - a[0]);
  return best?.[0] >= 0.4 ? best[1] : null;
}

async function confirmed(typed) {
  const closest = closestTo(typed);
  const answers = [...(closest ? [["closest", `Use “${closest}”`]] : []), ["new", `Create “${typed}”`]];
  const answer = await ask(`A new ${labelWord()}?`, element("p", {}, `No item has “${typed}” yet.`), answers);
  return { closest, new: typed }[answer];
}

// Resolve with the labels that the text names, or with null if the user backs out.
export async function labelsIn(text) {
  const whole = text.trim().replace(/\s+/g, " ");
  const parts = status.decides === "tags" && !knownAs(whole) ? whole.split(/[,，]/) : [whole];
  const labels = [];
  for (const typed of parts.map((part) => part.trim()).filter(Boolean)) {
    const label = knownAs(typed) ?? (await confirmed(typed));
    if (!label) return null;
    labels.push(label);
  }
  return labels;
}

// The browser completes a field as a whole, so after a comma each choice starts with what is there already.
export function offerCompletions(text) {
  const before = status.decides === "tags" ? (text.match(/^.*[,，]\s*/)?.[0] ?? "") : "";
  const typed = text.slice(before.length).toLowerCase();
  const fitting = Object.entries(status.labels).filter(([label]) => label.toLowerCase().includes(typed));
  const commonest = fitting.sort((a, b) => b[1] - a[1]).slice(0, 50);
  $("known").replaceChildren(...commonest.map(([label]) => element("option", { value: before + label })));
}

export function labelField(properties) {
  const field = element("input", { autocomplete: "off", maxLength: 1000, ...properties });
  field.setAttribute("list", "known");
  for (const event of ["focus", "input"]) field.addEventListener(event, () => offerCompletions(field.value));
  return field;
}
