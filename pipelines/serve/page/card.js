// One item, with its labels to accept or reject.

import { mediaAddress } from "./api.js";
import { decide } from "./deciding.js";
import { button, element, percent } from "./dom.js";
import { goAfresh, labelWord, place, status, takesLabels } from "./state.js";
import { labelField, labelsIn } from "./typing.js";

const STATES = { accept: "accepted", reject: "rejected", withdraw: "suggested" };
const cardsByNode = new WeakMap();

export const cardAround = (node) => cardsByNode.get(node?.closest?.(".card"));

export const cardsIn = (root) => [...root.querySelectorAll(".card")].map(cardAround).filter(Boolean);

export class Card {
  // `size` is "grid", "large", or "small" for a similar item, which only shows its own labels.
  constructor(data, size = "grid") {
    Object.assign(this, { data, size, item: data.item, isTouched: false });
    this.list = element("div", { className: "labels" });
    const canType = takesLabels() && size !== "small";
    this.node = element(
      "article",
      { className: "card", tabIndex: 0, ariaLabel: data.item },
      this.face(),
      this.caption(),
      this.list,
      canType && this.form(),
    );
    this.node.classList.toggle("passage", "span" in data);
    cardsByNode.set(this.node, this);
    this.update(data);
  }

  face() {
    const { item, media, text, cells } = this.data;
    const isLarge = this.size === "large";
    const showsCells = isLarge ? media || text : !media && !text;
    const pairs = cells
      .filter(([, cell]) => cell)
      .flatMap(([name, cell]) => [element("dt", {}, name), element("dd", {}, cell)]);
    return element(
      "div",
      {
        className: "face",
        onclick: (event) => !isLarge && event.target.tagName !== "AUDIO" && !getSelection().toString() && this.open(),
      },
      media === "picture" && element("img", { loading: "lazy", alt: item, src: mediaAddress(item, isLarge) }),
      text && element("p", { className: "text", dir: "auto" }, text),
      media === "sound" && element("audio", { controls: true, preload: "none", src: mediaAddress(item) }),
      showsCells && element("dl", { className: "cells" }, pairs),
    );
  }

  caption() {
    const { item, page, is_new } = this.data;
    return element(
      "div",
      { className: "caption" },
      element("span", { className: "name", title: item }, page ? `${item}, page ${page}` : item),
      is_new && element("span", { className: "badge" }, "new"),
      button("Similar", () => this.showSimilar(), { tabIndex: -1 }),
    );
  }

  // What is typed is kept through a reload, and is taken when the field is left.
  form() {
    const draft = `draft ${this.item}`;
    const field = labelField({
      placeholder: `Type a ${labelWord()}`,
      ariaLabel: `Type a ${labelWord()}`,
      value: sessionStorage.getItem(draft) ?? "",
    });
    const setText = (text) => {
      field.value = text;
      text ? sessionStorage.setItem(draft, text) : sessionStorage.removeItem(draft);
    };
    let isTaking = false;
    const take = async () => {
      if (isTaking || !field.value.trim()) return false;
      isTaking = true;
      const text = field.value;
      const labels = await labelsIn(text);
      const isSaved = labels && (await this.send(labels, "accept"));
      if ((isSaved || !labels) && field.value.startsWith(text)) setText(field.value.slice(text.length));
      isTaking = false;
      return isSaved;
    };
    field.oninput = () => setText(field.value);
    field.onblur = () => document.hasFocus() && take();
    field.onkeydown = (event) => {
      if (event.key !== "Escape") return;
      event.preventDefault();
      setText("");
      this.node.focus();
    };
    const onsubmit = async (event) => {
      event.preventDefault();
      if ((await take()) && status.decides === "classes") this.node.dispatchEvent(new Event("done", { bubbles: true }));
    };
    this.field = field;
    return element("form", { onsubmit }, field);
  }

  // Once the user has clicked here, the labels keep their order, so that none moves under the pointer.
  update(data) {
    const earlier = this.isTouched ? this.labels.map((one) => one.label) : [];
    const rank = (one) => (earlier.includes(one.label) ? earlier.indexOf(one.label) : earlier.length);
    const given =
      "span" in data
        ? [
            {
              label: place().q.trim(),
              state: { true: "accepted", false: "rejected", null: "suggested" }[data.is_right],
            },
          ]
        : data.labels;
    this.labels = given
      .filter((one) => this.size !== "small" || ["own", "accepted"].includes(one.state))
      .sort((a, b) => rank(a) - rank(b));
    this.draw();
  }

  draw() {
    const key = JSON.stringify(this.labels);
    if (key === this.drawn) return;
    this.drawn = key;
    if (this.list.contains(document.activeElement)) this.node.focus({ preventScroll: true });
    this.list.replaceChildren(...this.labels.map((one, index) => this.row(one, index)));
  }

  row(one, index) {
    const { label, state, probability, suspicion } = one;
    const isMark = "span" in this.data;
    const canDecide = (takesLabels() || isMark) && this.size !== "small" && state !== "hint";
    const choice = (sign, name, decision) =>
      button(sign, () => this.choose(one, decision), {
        ariaLabel: `${name} ${label}`,
        title: name,
        ariaPressed: String(state === STATES[decision]),
        tabIndex: -1,
      });
    const row = element(
      "div",
      { className: `label ${state} ${suspicion ? "suspect" : ""}` },
      canDecide && element("kbd", {}, index < 9 && String(index + 1)),
      element(
        "span",
        { className: "word", dir: "auto" },
        state === "hint" ? "Unlike any labelled one" : isMark ? "A right answer?" : label,
      ),
      state === "suggested" && probability && element("small", {}, percent(probability)),
      suspicion && element("small", {}, `${percent(suspicion)} wrong`),
      canDecide && (state !== "own" || suspicion) && choice("✓", state === "own" ? "Keep" : "Accept", "accept"),
      canDecide && choice("✕", state === "own" ? "Remove" : "Reject", "reject"),
    );
    if (state === "suggested" && probability) row.style.setProperty("--chance", percent(probability));
    return row;
  }

  get firstOpen() {
    return this.labels.find((one) => one.suspicion) ?? this.labels.find((one) => one.state === "suggested");
  }

  // Choosing what is chosen already withdraws it.
  choose(one, decision) {
    if (!one || one.state === "hint" || this.size === "small" || !(takesLabels() || "span" in this.data)) return null;
    return this.send([one.label], one.state === STATES[decision] ? "withdraw" : decision);
  }

  send(labels, decision) {
    this.isTouched = true;
    this.labels = this.labels.map((one) => {
      if (labels.includes(one.label)) return { label: one.label, state: STATES[decision] };
      const isReplaced = status.decides === "classes" && decision === "accept" && one.state === "accepted";
      return isReplaced ? { ...one, state: "suggested" } : one;
    });
    this.draw();
    return decide(labels.map((label) => ({ item: this.item, label, decision, span: this.data.span ?? "" })));
  }

  open() {
    this.node.dispatchEvent(new CustomEvent("open", { bubbles: true, detail: this.item }));
  }

  showSimilar() {
    goAfresh({ view: "all", like: this.item });
  }
}
