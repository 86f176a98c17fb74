// The page. Only one page of cards exists at a time, so that a large library stays quick.
const CARDS_A_PAGE = 60;
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const decisions = new Decisions(data.key, data.decisions, data.items);
const view = { tab: "suggestions", label: "", name: "", onlyNew: false, threshold: data.figures.recommended.threshold, page: 0 };
const newIds = new Set(JSON.parse(byId("data").dataset.new));
const count = (number) => number.toLocaleString("en");
const plain = (label) => label.normalize("NFKC").toLowerCase();
const percent = (share) => `${Math.round(100 * share)}%`;

// An offer is a label to decide on. Each item gets its own, best first.
for (const item of data.items) {
  item.labels = (item.labels ?? []).map((code) => data.labels[code]);
  item.original &&= byId("data").dataset.folder + item.original;
  item.suggestions = [];
  item.suspects = [];
}
for (const [index, code, chance] of data.suggestions) data.items[index].suggestions.push({ label: data.labels[code], chance });
data.suspects.forEach(([index, code, instead], rank) => {
  const offers = data.items[index].suspects;
  offers.push({ label: data.labels[code], about: "disputed", rank });
  const label = data.labels[instead];
  if (label !== undefined && !offers.some((offer) => offer.label === label)) offers.push({ label, about: "instead?" });
});

function element(name, properties = {}, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}

// What is listed

function offersFor(item, label = view.label) {
  if (view.tab === "all") return [];
  if (view.tab === "suspects") return !label || item.suspects.some((offer) => offer.about === "disputed" && offer.label === label) ? item.suspects : [];
  return item.suggestions.filter((offer) => offer.chance >= view.threshold && (!label || offer.label === label));
}

function listed() {
  const named = data.items.filter((item) => item.id.toLowerCase().includes(view.name.toLowerCase()) && (!view.onlyNew || newIds.has(item.id)));
  if (view.tab === "all") return named.filter((item) => item.near && (!view.label || item.labels.includes(view.label)));
  const offered = named.map((item) => [item, offersFor(item)[0]]).filter(([, first]) => first);
  offered.sort(([, one], [, other]) => (view.tab === "suspects" ? one.rank - other.rank : other.chance - one.chance));
  return offered.map(([item]) => item);
}

function labelCounts() {
  const counts = new Map();
  for (const item of data.items) {
    const offers = offersFor(item, "").filter((offer) => offer.about !== "instead?");
    for (const label of view.tab === "all" ? item.labels : offers.map((offer) => offer.label)) counts.set(label, (counts.get(label) ?? 0) + 1);
  }
  if (view.label && !counts.has(view.label)) counts.set(view.label, 0);
  return [...counts].sort((one, other) => other[1] - one[1]);
}

// Deciding

function changesFor(item, label, accepted) {
  // An item has one class, so accepting one takes back any other.
  const rivals = accepted && !data.hasTags ? decisions.labelsOf(item.id).filter((other) => other !== label && decisions.of(item.id, other)) : [];
  return [...rivals.map((other) => [item.id, other, undefined]), [item.id, label, accepted]];
}

// The changes that settle an item's open offers.
function settling(item, accepted) {
  let open = offersFor(item).filter((offer) => decisions.of(item.id, offer.label) === undefined);
  if (view.tab === "suspects") open = open.filter((offer) => offer.about === "disputed");
  if (accepted && !data.hasTags) open = decisions.labelsOf(item.id).some((label) => decisions.of(item.id, label)) ? [] : open.slice(0, 1);
  return open.map((offer) => [item.id, offer.label, accepted]);
}

function decide(changes) {
  decisions.apply(changes);
  refresh();
}

// Cards

function choice(item, offer) {
  const state = decisions.of(item.id, offer.label);
  const button = (accepted, name, sign) =>
    element("button", {
      className: name,
      textContent: sign,
      ariaLabel: `${name} ${offer.label}`,
      ariaPressed: String(state === accepted),
      onclick: () => decide(changesFor(item, offer.label, state === accepted ? undefined : accepted)),
    });
  return element(
    "div",
    { className: state === undefined ? "choice" : `choice ${state ? "accepted" : "rejected"}` },
    element("span", { className: "word", textContent: offer.label }),
    element("span", { className: "about", textContent: offer.about ?? (offer.chance === undefined ? "" : percent(offer.chance)) }),
    button(true, "accept", "✓"),
    button(false, "reject", "✗"),
  );
}

function face(item) {
  const isSound = item.media?.endsWith(".mp3");
  const button = element("button", { className: "face", title: "Show the most alike", onclick: () => showAlike(item) });
  const picture = item.media ?? (item.text ? undefined : item.original);
  if (picture && !isSound) button.append(element("img", { src: picture, alt: "", loading: "lazy" }));
  if (item.text) button.append(element("span", { className: "text", textContent: item.text }));
  button.append(element("span", { className: "name", textContent: item.id }));
  const parts = [button];
  if (newIds.has(item.id)) parts.push(element("p", { className: "own", textContent: "New" }));
  if (isSound) parts.push(element("audio", { src: item.media, controls: true, preload: "none" }));
  if (item.labels.length) parts.push(element("p", { className: "own", textContent: `Labelled: ${item.labels.join(", ")}` }));
  return parts;
}

function typing(item) {
  const input = element("input", { placeholder: "Type a label", ariaLabel: `Type a label for ${item.id}`, enterKeyHint: "done" });
  input.setAttribute("list", "labels");
  const onsubmit = (event) => {
    event.preventDefault();
    const typed = input.value.trim().replace(/\s+/g, " ");
    const known = data.labels.includes(typed) ? typed : data.labels.find((label) => (data.hasTags || label.length > 1) && plain(label) === plain(typed));
    input.value = "";
    if (typed) decide(changesFor(item, known ?? typed, true));
  };
  return element("form", { onsubmit }, input);
}

function card(item, offers) {
  const choices = element("div", { style: "display: contents" });
  const made = element("article", { className: "card", tabIndex: 0 }, ...face(item), choices, typing(item));
  made.item = item;
  made.redraw = () => {
    const decided = decisions.labelsOf(item.id).filter((label) => !offers.some((offer) => offer.label === label));
    const focused = [...choices.querySelectorAll("button")].indexOf(document.activeElement);
    choices.replaceChildren(...[...offers, ...decided.map((label) => ({ label }))].map((offer) => choice(item, offer)));
    if (focused >= 0) (choices.querySelectorAll("button")[focused] ?? made).focus();
  };
  made.redraw();
  return made;
}

function showAlike(item) {
  const own = item.labels.map((label) => ({ label, about: "its own" }));
  const parts = [card(item, [...own, ...item.suggestions])];
  if (item.original) parts.push(element("p", {}, element("a", { href: item.original, target: "_blank", textContent: "Open the original" })));
  for (const [title, indices] of [[`Labelled ${data.noun} most like it`, item.near], [`Unlabelled ${data.noun} most like it`, item.alike]]) {
    const cards = (indices ?? []).map((index) => element("article", { className: "card" }, ...face(data.items[index])));
    if (cards.length) parts.push(element("h2", { textContent: title }), element("div", { className: "cards" }, ...cards));
  }
  byId("alike-content").replaceChildren(...parts);
  if (!byId("alike").open) byId("alike").showModal();
  byId("alike").scrollTop = 0;
}

// Drawing

let items = [];
const onPage = () => items.slice(view.page * CARDS_A_PAGE, (view.page + 1) * CARDS_A_PAGE);
const accepting = (some) => (view.tab === "suggestions" ? some.flatMap((item) => settling(item, true)) : []);

function status() {
  const found = `${count(items.length)} ${data.noun}`;
  if (view.tab === "all") return `${found}. Click one to see those most like it.`;
  if (view.tab === "suspects") return `${found} have a label that the others dispute, most doubtful first. ✓ keeps a label, and ✗ removes it.`;
  const tested = data.figures.curve.find((point) => Math.abs(point.threshold - view.threshold) < 0.01);
  const total = data.items.filter((item) => item.suggestions.length).length;
  const record = tested ? ` On held-out ${data.noun}, ${percent(tested.precision)} of such suggestions were right.` : "";
  return `${count(items.length)} of ${count(total)} ${data.noun} have a suggestion this likely.${record}`;
}

function show(changes = {}) {
  Object.assign(view, { page: 0 }, changes);
  items = listed();
  const pages = Math.max(Math.ceil(items.length / CARDS_A_PAGE), 1);
  for (const tab of byId("tabs").children) tab.ariaPressed = String(tab.dataset.tab === view.tab);
  const options = labelCounts().map(([label, uses]) => new Option(`${label} (${count(uses)})`, label));
  byId("label").replaceChildren(new Option("Every label", ""), ...options);
  byId("label").value = view.label;
  byId("slider").hidden = byId("accept-shown").hidden = view.tab !== "suggestions";
  byId("accept-everywhere").hidden = view.tab !== "suggestions" || pages === 1;
  byId("threshold").value = view.threshold;
  byId("least").textContent = percent(view.threshold);
  byId("status").textContent = status();
  byId("cards").replaceChildren(...onPage().map((item) => card(item, offersFor(item))));
  byId("pages").hidden = pages === 1;
  byId("position").textContent = `${count(view.page + 1)} of ${count(pages)}`;
  byId("previous").disabled = view.page === 0;
  byId("next").disabled = view.page === pages - 1;
  refresh();
}

// After a decision the cards keep their places.
function refresh() {
  for (const one of document.querySelectorAll(".card")) one.redraw?.();
  const rows = decisions.rows;
  const [shown, everywhere] = [accepting(onPage()).length, accepting(items).length];
  Object.assign(byId("accept-shown"), { textContent: `Accept ${count(shown)} shown`, disabled: !shown });
  Object.assign(byId("accept-everywhere"), { textContent: `Accept ${count(everywhere)} on all pages`, disabled: !everywhere });
  const unsaved = rows.some((row) => !row.saved) ? " •" : "";
  Object.assign(byId("save"), { textContent: `Save ${count(rows.length)} decisions${unsaved}`, disabled: !rows.length });
  byId("undo").disabled = !decisions.steps.length;
  byId("trouble").hidden = decisions.isKept !== false;
}

function turn(step) {
  show({ page: view.page + step });
  byId("tabs").scrollIntoView();
}

// Keys

function moveFocus(from, key) {
  const cards = [...byId("cards").children];
  const columns = cards.filter((one) => one.offsetTop === cards[0].offsetTop).length;
  const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[key];
  (from ? cards[cards.indexOf(from) + step] : cards[0])?.focus();
}

function onKey(event) {
  const key = event.key.toLowerCase();
  const current = event.target.closest(".card");
  const digit = event.code.match(/^(?:Digit|Numpad)([1-9])$/);
  if (event.target.matches("input, select, audio")) {
    if (key === "escape") current?.focus();
    return;
  }
  if (event.ctrlKey || event.metaKey ? key === "z" : key === "u") byId("undo").click();
  else if (event.ctrlKey || event.metaKey || event.altKey) return;
  else if (key.startsWith("arrow") && !byId("alike").open) moveFocus(current, event.key);
  else if (!current?.item) return;
  else if (key === "a" || key === "r") decide(settling(current.item, key === "a"));
  else if (digit) current.querySelectorAll(event.shiftKey ? ".reject" : ".accept")[digit[1] - 1]?.click();
  else if (key === "t") current.querySelector("input").focus();
  else if (key === "enter" && event.target === current) showAlike(current.item);
  else return;
  event.preventDefault();
}

byId("labels").append(...data.labels.map((label) => new Option(label)));
for (const tab of byId("tabs").children) tab.onclick = () => show({ tab: tab.dataset.tab, label: "" });
byId("label").onchange = (event) => show({ label: event.target.value });
byId("name").oninput = (event) => show({ name: event.target.value });
byId("only-new").hidden = !newIds.size;
byId("only-new").onchange = (event) => show({ onlyNew: event.target.checked });
byId("threshold").oninput = (event) => show({ threshold: Number(event.target.value) });
byId("previous").onclick = () => turn(-1);
byId("next").onclick = () => turn(1);
byId("accept-shown").onclick = () => decide(accepting(onPage()));
byId("accept-everywhere").onclick = () => decide(accepting(items));
byId("close").onclick = () => byId("alike").close();
byId("undo").onclick = () => {
  decisions.undo();
  refresh();
};
byId("save").onclick = () => {
  decisions.save();
  refresh();
};
document.onkeydown = onKey;
// The same page may be open twice.
window.onstorage = () => {
  decisions.load();
  refresh();
};
show({ tab: data.suggestions.length ? "suggestions" : "suspects" });
