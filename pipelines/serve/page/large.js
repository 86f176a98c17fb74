// The large view: one item in full, beside the items that are most like it.

import { get } from "./api.js";
import { Card, cardsIn } from "./card.js";
import { $, button, element, rescueToast } from "./dom.js";
import { page, remember, status } from "./state.js";

const dialog = $("large");

export async function openLarge(item) {
  remember({ open: item });
  const { card, similar, are_labelled } = await get("item", { item });
  if (page().open !== item) return;
  const large = new Card(card, "large");
  const areRows = card.cells.length && !card.text && !card.media;
  const tools = [
    button("←", () => step(-1), { ariaLabel: "Previous" }),
    button("→", () => step(1), { ariaLabel: "Next" }),
    button("Close", () => dialog.close()),
  ];
  rescueToast();
  dialog.replaceChildren(
    element("div", { className: "buttons" }, tools),
    large.node,
    element("h2", {}, `The most similar ${are_labelled ? "labelled " : ""}${status.noun}`),
    areRows
      ? sideBySide([card, ...similar])
      : element(
          "div",
          { className: "similar" },
          similar.map((one) => new Card(one, "small").node),
        ),
  );
  large.node.firstChild.hidden = areRows;
  if (!dialog.open) dialog.showModal();
  large.node.focus({ preventScroll: true });
}

export function step(by) {
  const items = [...new Set(cardsIn($("cards")).map((card) => card.item))];
  const item = items[items.indexOf(page().open) + by];
  if (item) return openLarge(item);
}

// A column for each case. Values that equal the first case's are marked.
function sideBySide(cases) {
  const values = cases.map((one) => new Map(one.cells));
  const labelsOf = (one) =>
    one.labels
      .filter(({ state }) => ["own", "accepted"].includes(state))
      .map(({ label }) => label)
      .join(", ");
  const line = (name, cells) =>
    element(
      "tr",
      {},
      element("th", { scope: "row" }, name),
      cells.map((cell, at) => element("td", { className: at && cell && cell === cells[0] ? "same" : "" }, cell)),
    );
  const head = element(
    "tr",
    {},
    element("th"),
    cases.map((one) => element("th", { scope: "col" }, one.item)),
  );
  const labels = cases.map(labelsOf);
  const lines = [
    labels.some(Boolean) && line("Label", labels),
    ...cases[0].cells.map(([name]) =>
      line(
        name,
        values.map((own) => own.get(name)),
      ),
    ),
  ];
  return element(
    "div",
    { className: "scroll", tabIndex: 0 },
    element("table", {}, element("thead", {}, head), element("tbody", {}, lines)),
  );
}

dialog.addEventListener("click", (event) => event.target === dialog && dialog.close());
dialog.onclose = () => {
  const { open } = page();
  remember({ open: null });
  rescueToast();
  dialog.replaceChildren();
  cardsIn($("cards"))
    .find((card) => card.item === open)
    ?.node.focus();
};
