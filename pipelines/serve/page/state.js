// What the server last said of itself, and the user's place. The place lives in the browser's history.

export const status = { labels: {}, decides: "" };

const START = { view: "", q: "", like: "", topic: 0, group: 0, label: "", undecided: false, new: false, least: 0 };

// The filters are in the address. Which items were shown, and which of them has the focus, is in the entry's state.
export function place() {
  const given = new URLSearchParams(location.hash.slice(1));
  const filters = Object.entries(START).map(([name, usual]) => [
    name,
    given.has(name) ? usual.constructor(given.get(name)) : usual,
  ]);
  return Object.fromEntries(filters);
}

export const page = () => ({ skip: [], offset: 0, ...history.state });

export const remember = (changes) => history.replaceState({ ...history.state, ...changes }, "");

export function go(changes, state = {}) {
  const filters = Object.entries({ ...place(), ...changes }).filter(([name, value]) => value !== START[name]);
  history.pushState({ ...state, hasEarlier: true }, "", `#${new URLSearchParams(filters)}`);
  dispatchEvent(new Event("popstate"));
}

export const goAfresh = (changes) => go({ ...START, ...changes });

export const takesLabels = () => ["classes", "tags"].includes(status.decides);

export const labelWord = () => ({ tags: "tag", faces: "name" })[status.decides] ?? "class";
