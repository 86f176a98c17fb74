// Making elements, and telling the user things. Text only ever becomes text nodes.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(properties)) {
    if (name.startsWith("on")) made.addEventListener(name.slice(2), value);
    else made[name] = value;
  }
  made.append(...children.flat().filter(Boolean));
  return made;
}

export const button = (text, onclick, properties = {}) =>
  element("button", { type: "button", onclick, ...properties }, text);

export const percent = (share) => `${Math.round(100 * share)}%`;

export const counted = (count, plural) =>
  `${count.toLocaleString("en")} ${count === 1 ? plural.replace(/ies$/, "y").replace(/s$/, "") : plural}`;

let toastTimer;

// A failure stays until the next message.
export function tell(message, isFailure = false) {
  const toast = $("toast");
  ([...document.querySelectorAll("dialog[open]")].at(-1) ?? document.body).append(toast);
  Object.assign(toast, { textContent: message, hidden: !message, className: isFailure ? "failure" : "" });
  clearTimeout(toastTimer);
  if (!isFailure) toastTimer = setTimeout(() => (toast.hidden = true), 4000);
}

// Take the message out of a dialog whose content is about to be replaced.
export const rescueToast = () => document.body.append($("toast"));

let lastQuestion = Promise.resolve();

// Resolve with the value of the button that was pressed, or with "" if the user backs out. Questions take turns.
export function ask(title, content, answers) {
  const show = () =>
    new Promise((resolve) => {
      const dialog = $("question");
      const buttons = answers.map(([value, text], index) =>
        element("button", { value, className: index ? "" : "primary" }, text),
      );
      const row = element(
        "div",
        { className: "buttons" },
        buttons,
        button("Cancel", () => dialog.close()),
      );
      rescueToast();
      dialog.replaceChildren(element("form", { method: "dialog" }, element("h2", {}, title), content, row));
      dialog.returnValue = "";
      dialog.onclose = () => resolve(dialog.returnValue);
      dialog.showModal();
    });
  return (lastQuestion = lastQuestion.then(show));
}
