// Everything by keyboard.

import { cardAround } from "./card.js";
import { undo } from "./deciding.js";
import { $ } from "./dom.js";
import { step } from "./large.js";
import { showMore } from "./lists.js";
import { page, place, status } from "./state.js";

function move(by) {
  if ($("large").open) return step(Math.sign(by));
  const nodes = $("cards").children;
  const isInside = $("cards").contains(document.activeElement);
  nodes[Math.max(0, Math.min((page().at ?? 0) + (isInside ? by : 0), nodes.length - 1))]?.focus();
}

const cardsInARow = () => getComputedStyle($("cards")).gridTemplateColumns.split(" ").length;

// When an item is finished, the next gets the focus. After the last one to label, more are fetched.
async function moveOn(saved) {
  if ($("large").open || page().at < $("cards").children.length - 1) return move(1);
  if ((await saved) && place().view === "next") showMore();
}

function choose(card, one, decision) {
  const wasChosen = one?.state === `${decision}ed`;
  const saved = card.choose(one, decision);
  const isFinished = status.decides === "judgements" || (status.decides === "classes" && decision === "accept");
  if (saved && isFinished && !wasChosen) moveOn(saved);
}

function play(card) {
  const audio = card.node.querySelector("audio");
  if (audio) audio.paused ? audio.play() : audio.pause();
}

const press = (id) => () => !$(id).hidden && !$("large").open && $(id).click();

const ON_THE_PAGE = {
  ArrowLeft: () => move(-1),
  ArrowRight: () => move(1),
  ArrowUp: () => move(-cardsInARow()),
  ArrowDown: () => move(cardsInARow()),
  "/": () => $("words").select(),
  "?": press("more"),
  A: press("bulk"),
  b: press("back"),
  f: () => $("label").focus(),
  n: press("onward"),
  u: () => status.decides && undo(),
  v: () => ($("views").querySelector("[aria-current=true] + button") ?? $("views").firstChild).click(),
};

const ON_A_CARD = {
  a: (card) => choose(card, card.firstOpen, "accept"),
  r: (card) => choose(card, card.firstOpen, "reject"),
  s: (card) => card.showSimilar(),
  t: (card) => card.field?.focus(),
  Enter: (card) => card.open(),
  " ": play,
};

addEventListener("keydown", (event) => {
  const { target, key, code } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented || $("question").open || $("help").open)
    return;
  if (target.matches("input, select, audio, .scroll")) {
    if (key === "Escape" && !$("large").open) move(0);
    return;
  }
  const card = cardAround(target);
  const number = code.match(/^(?:Digit|Numpad)([1-9])$/)?.[1];
  const isForButton = target.matches("button") && ["Enter", " "].includes(key);
  if (Object.hasOwn(ON_THE_PAGE, key)) ON_THE_PAGE[key]();
  else if (card && number) choose(card, card.labels[number - 1], event.shiftKey ? "reject" : "accept");
  else if (card && Object.hasOwn(ON_A_CARD, key) && !isForButton) ON_A_CARD[key](card);
  else return;
  event.preventDefault();
});

addEventListener("done", (event) => {
  if (!event.target.contains(document.activeElement)) return;
  event.target.focus();
  moveOn(true);
});

// One track plays at a time.
addEventListener(
  "play",
  ({ target }) => document.querySelectorAll("audio").forEach((audio) => audio !== target && audio.pause()),
  true,
);
