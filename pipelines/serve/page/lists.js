// The list of cards for the user's place.

import { get, post } from "./api.js";
import { labelFirst } from "./bulk.js";
import { Card, cardsIn } from "./card.js";
import { isSaving } from "./deciding.js";
import { $, button, counted, element } from "./dom.js";
import { faceList, showsFaces } from "./people.js";
import { go, goAfresh, page, place, remember, status } from "./state.js";

const CARDS_A_PAGE = 48;
const ASKED_AT_ONCE = 15;
const PASSAGES_A_PAGE = 10;
const MOST_SKIPPED = 60; // they must fit into an address
const TYPICAL_TEXTS = 15;
const ABOUT_TOPICS = "Name a topic to give its most typical texts that class. The other texts then get it suggested.";

let turn = 0; // rises with each list, so that a late answer for an earlier one is dropped
let refreshes = 0;

const showsPassages = () => status.decides === "judgements" && place().q.trim() && !place().like;

async function fetchCards() {
  const { skip, offset, items, total } = page();
  if (showsPassages()) return post("items", { ...place(), offset, limit: PASSAGES_A_PAGE });
  if (items) return { cards: await post("cards", items), total };
  if (place().view !== "next") return post("items", { ...place(), skip, limit: CARDS_A_PAGE });
  const offered = await get("next", [["n", ASKED_AT_ONCE], ...skip.slice(-MOST_SKIPPED).map((item) => ["skip", item])]);
  return {
    cards: await post(
      "cards",
      offered.map((one) => one.item),
    ),
    total: offered.length < ASKED_AT_ONCE ? offered.length : null,
  };
}

async function listFor({ view }) {
  if (showsFaces()) return faceList();
  if (view === "topics") return { nodes: (await get("topics")).map(topicCard), total: 0, about: ABOUT_TOPICS };
  const { cards, total } = await fetchCards();
  const nodes = cards.map((data) => new Card(data).node);
  return { nodes, total, about: describeList(cards.length, total), items: cards.map((data) => data.item) };
}

export async function showList({ isRefresh = false } = {}) {
  const own = ++turn;
  $("cards").ariaBusy = "true";
  try {
    const { nodes, total, about, items } = await listFor(place());
    if (own !== turn || (isRefresh && isTyping())) return;
    const mayTakeFocus = isRefresh
      ? $("cards").contains(document.activeElement)
      : !$("filters").contains(document.activeElement);
    const at = Math.min(page().at ?? 0, nodes.length - 1);
    $("cards").replaceChildren(...nodes);
    remember({ items, total });
    $("about").textContent = about;
    $("onward").hidden = total !== null && total <= nodes.length + page().offset;
    $("back").hidden = !page().hasEarlier;
    if (!at && !isRefresh) scrollTo(0, 0);
    if (mayTakeFocus) nodes[at]?.focus({ preventScroll: isRefresh || !at });
  } finally {
    if (own === turn) $("cards").ariaBusy = "false";
  }
}

const isTyping = () => document.activeElement.matches("#cards input") || $("question").open;

// Bring the labels up to date, and leave every card where it is.
export async function refreshCards() {
  const [ownTurn, ownRefresh] = [turn, ++refreshes];
  if (place().view === "topics" || showsFaces()) return showList({ isRefresh: true });
  const shown = cardsIn(document.body);
  const [passages, others] = [true, false].map((is) => shown.filter((card) => "span" in card.data === is));
  const marked = passages.length ? await get("decisions") : [];
  const fresh = others.length ? await post("cards", [...new Set(others.map((card) => card.item))]) : [];
  if (ownTurn !== turn || ownRefresh !== refreshes || isSaving()) return;
  const byItem = new Map(fresh.map((data) => [data.item, data]));
  for (const card of others.filter(({ item }) => byItem.has(item))) card.update(byItem.get(card.item));
  const query = place().q.trim().replace(/\s+/g, " ").toLowerCase();
  for (const card of passages) {
    const mark = marked.find(
      (one) => one.item === card.item && one.span === card.data.span && one.label.toLowerCase() === query,
    );
    card.update({ ...card.data, is_right: mark ? mark.decision === "accept" : null });
  }
}

export function showMore() {
  if ($("onward").hidden) return;
  const { skip, offset } = page();
  const cards = cardsIn($("cards"));
  if (showsPassages() || showsFaces()) return go({}, { offset: offset + $("cards").children.length });
  const passed = cards.filter((card) => place().view !== "next" || !card.isTouched);
  go({}, { skip: [...skip, ...passed.map((card) => card.item)] });
}

function describeList(count, total) {
  const { view, q, like } = place();
  if (!count) return view === "next" ? `All the ${status.noun} have a label or a decision.` : "There is nothing here.";
  if (view === "next")
    return `Labelling these ${status.noun} teaches most. One in five is drawn at random, to measure how good the suggestions are.`;
  if (showsPassages()) return "Mark each result right or wrong. The search learns from that.";
  const before = page().skip.length;
  const order =
    like || (q && status.knows_words)
      ? ", the nearest first"
      : ({
          suggestions: ", the surest first",
          suspects: ", the most doubtful first",
          topic: ", the most typical first",
        }[view] ?? "");
  return `${(before + 1).toLocaleString("en")} to ${(before + count).toLocaleString("en")} of ${counted(total === null ? status.items : before + total, status.noun)}${order}.`;
}

function topicCard({ name, words, size, typical, labels }, topic) {
  const show = () => goAfresh({ view: "topic", topic });
  const giveName = () => labelFirst({ view: "topic", topic, q: "" }, TYPICAL_TEXTS);
  const onkeydown = (event) => {
    const action = event.target === event.currentTarget && { Enter: show, t: giveName }[event.key];
    if (action) (event.preventDefault(), action());
  };
  return element(
    "article",
    { className: "card topic", tabIndex: 0, onkeydown },
    element("h2", {}, `${name} `, element("small", {}, counted(size, status.noun))),
    element("p", { className: "quiet" }, words.join(" · ")),
    typical.map((text) => element("p", { className: "text", dir: "auto" }, text)),
    labels.map(([label, count]) => element("div", { className: "label accepted" }, `${label} (${count})`)),
    element("div", { className: "buttons" }, button("Name it…", giveName), button("Show all", show)),
  );
}

$("cards").addEventListener("focusin", (event) => {
  const node = event.target.closest(".card");
  remember({ at: [...$("cards").children].indexOf(node) });
});
