// Sending decisions, one request after another, and saying when the lists should be read again.

import { post } from "./api.js";
import { counted, tell } from "./dom.js";

let queue = Promise.resolve();
let unsent = 0;

export const isSaving = () => unsent > 0;

// Resolve with the server's answer, or with null if it was not saved.
export function change(call) {
  unsent += 1;
  const done = queue.then(call).catch((error) => {
    tell(`Not saved. ${error.message}`, true);
    return null;
  });
  queue = done.then(() => {
    unsent -= 1;
    if (!unsent) dispatchEvent(new Event("decided"));
  });
  return done;
}

export const decide = (decisions, bulk = false) => change(() => post(`decisions?bulk=${bulk}`, decisions));

export async function undo() {
  const changed = await change(() => post("undo"));
  if (changed?.length > 2) tell(`Took back ${counted(changed.length, "decisions")}.`);
  else if (changed)
    tell(changed.length ? `Took back “${changed[0].label}” on ${changed[0].item}.` : "There is nothing to undo.");
}

addEventListener("beforeunload", (event) => isSaving() && event.preventDefault());
