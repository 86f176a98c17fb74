// The lists of a library's faces: groups to name, merges to confirm, and single faces.

import { get, mediaAddress, post } from "./api.js";
import { change, decide } from "./deciding.js";
import { ask, button, counted, element, tell } from "./dom.js";
import { goAfresh, page, place, status } from "./state.js";
import { labelField, labelsIn } from "./typing.js";

const FACES_ON_A_CARD = 8;
const LISTS_A_PAGE = 48;
const QUESTIONS_AT_ONCE = 12;

const ABOUT = {
  people: "Name each group once. Its last two faces are the least typical: open the group to take any out.",
  questions: "The first of these would settle the most faces.",
  group: "The least typical faces come first.",
  alone: "These faces are in no group.",
  aside: "You marked these as strangers, or as no faces.",
};

let picked = null; // the faces of a group that waits for another to be merged with

export const showsFaces = () => Object.hasOwn(ABOUT, place().view);

export async function faceList() {
  const { view, group } = place();
  if (view === "questions") {
    const questions = await get("next", { n: QUESTIONS_AT_ONCE });
    const about = questions.length ? ABOUT.questions : "No two groups are alike enough to ask about.";
    return { nodes: questions.map((row) => questionCard(row.question)), total: 0, about };
  }
  const { lists, total } = await get("groups", { view, group, offset: page().offset, limit: LISTS_A_PAGE });
  const name = view === "group" && lists[0]?.[0].name;
  const about = total
    ? `${name ? `${name}: ` : ""}${counted(total, view === "people" ? "groups" : "faces")}. ${ABOUT[view]}`
    : "There is nothing here.";
  return { nodes: lists.map(view === "people" ? groupCard : ([face]) => faceCard(face)), total, about };
}

const answer = (action, faces, more = {}) => change(() => post("faces", { action, faces, ...more }));

function picture(face) {
  const open = () => dispatchEvent(new CustomEvent("open", { detail: face.item }));
  const src = `${mediaAddress(face.item)}&face=${face.face}`;
  return element("img", { src, alt: face.item, title: face.item, loading: "lazy", onclick: open });
}

function pictures(faces, count = FACES_ON_A_CARD) {
  const shown = faces.length > count ? [...faces.slice(0, count - 2), ...faces.slice(-2)] : faces;
  return element("div", { className: "faces" }, shown.map(picture));
}

const title = (faces) =>
  element("h2", {}, `${faces[0].name || "No name yet"} `, element("small", {}, counted(faces.length, "faces")));

// Each action has a key, a button's text and a function.
function card(content, actions, field = null) {
  const usable = actions.filter(Boolean);
  const onkeydown = (event) => {
    const keys = {
      t: () => field?.firstChild.focus(),
      ...Object.fromEntries(usable.map(([key, , act]) => [key, act])),
    };
    if (event.target !== event.currentTarget || event.ctrlKey || event.metaKey || !Object.hasOwn(keys, event.key))
      return;
    event.preventDefault();
    keys[event.key]();
  };
  const buttons = usable.map(([key, text, act]) => button(text, act, { title: `Key: ${key}` }));
  return element(
    "article",
    { className: "card people", tabIndex: 0, onkeydown },
    content,
    field,
    element("div", { className: "buttons" }, buttons),
  );
}

function nameField(faces) {
  const field = labelField({ placeholder: "Type a name", ariaLabel: "Type a name" });
  const take = async () => {
    const text = field.value;
    field.value = "";
    const [name] = (await labelsIn(text)) ?? [];
    const clashes = name && faces[0].name && faces.length > 1 && name !== faces[0].name && name in status.labels;
    if (clashes && !(await confirmMerge(name, faces[0].name))) return;
    if (name && !(await answer("name", faces, { name }))) field.value = text;
  };
  field.onblur = () => document.hasFocus() && take();
  field.addEventListener("keydown", (event) => event.key === "Escape" && (field.value = ""));
  const onsubmit = (event) => {
    event.preventDefault();
    field.closest(".card").focus();
    take();
  };
  return element("form", { onsubmit }, field);
}

const confirmMerge = (name, other) =>
  ask(`Is ${other} ${name}?`, element("p", {}, `All of ${other}'s faces get the name ${name}.`), [
    ["yes", "Merge them"],
  ]);

async function merge(faces) {
  const first = picked;
  picked = first ? null : faces;
  if (!first) return tell("Now press Merge on the other group.");
  if (first[0].group === faces[0].group) return tell("Nothing was merged.");
  if (first[0].name && faces[0].name && !(await confirmMerge(first[0].name, faces[0].name))) return;
  await answer("same", first, { others: faces });
}

function groupCard(faces) {
  const { name, group } = faces[0];
  const offered = name ? faces.filter((face) => face.state !== "named") : [];
  const shown = offered.length ? [...faces.filter((face) => face.state === "named").slice(0, 2), ...offered] : faces;
  const actions = [
    offered.length && ["a", `Confirm ${offered.length} new`, () => answer("name", offered, { name })],
    ["Enter", "Open", () => goAfresh({ view: "group", group })],
    ["m", "Merge", () => merge(faces)],
    !name && ["s", "Stranger", () => answer("stranger", faces)],
  ];
  return card([title(faces), pictures(shown)], actions, nameField(faces));
}

function faceCard(face) {
  const isAside = ["stranger", "not a face"].includes(face.state);
  const actions = isAside
    ? [
        [
          "r",
          `Take back “${face.state}”`,
          () => decide([{ item: face.item, face: face.face, label: face.state, decision: "withdraw" }]),
        ],
      ]
    : [
        face.name && face.state !== "named" && ["a", "Confirm", () => answer("name", [face], { name: face.name })],
        face.group && ["r", "Take out", () => answer("out", [face])],
        ["s", "Stranger", () => answer("stranger", [face])],
        ["x", "Not a face", () => answer("not a face", [face])],
      ];
  const node = card([pictures([face])], actions, nameField([face]));
  node.classList.add("single");
  return node;
}

function questionCard({ one, other }) {
  const actions = [
    ["a", "The same person", () => answer("same", one, { others: other })],
    ["r", "Two people", () => answer("different", one, { others: other })],
  ];
  return card(
    [one, other].flatMap((faces) => [title(faces), pictures(faces.slice(0, 4))]),
    actions,
  );
}
