// Decisions into and out of files: the corrections CSV, and photos' sidecars.

import { post, request } from "./api.js";
import { change } from "./deciding.js";
import { $, ask, counted, element, tell } from "./dom.js";

const MOST_LISTED = 500;

export async function exportDecisions() {
  const href = URL.createObjectURL(await (await request("decisions.csv")).blob());
  element("a", { href, download: "decisions.csv" }).click();
}

export async function importDecisions() {
  const body = new FormData();
  body.append("file", $("file").files[0]);
  $("file").value = "";
  $("help").close();
  const found = await change(async () => (await request("decisions.csv", { method: "POST", body })).json());
  if (!found) return;
  const unknown = found.unknown.length
    ? ` No item matches ${found.unknown.slice(0, 10).join(", ")}${found.unknown.length > 10 ? " and more" : ""}.`
    : "";
  tell(`Imported ${counted(found.changed, "decisions")}.${unknown}`, Boolean(unknown));
}

export async function writeTags() {
  tell("Reading the sidecars…");
  const { changes, refusals, unknown } = await post("write-tags?dry_run=true");
  const faults = [...refusals, ...unknown.map((item) => `${item} is no longer there.`)];
  tell(changes.length ? "" : ["No sidecar would change.", ...faults.slice(0, 3)].join(" "), faults.length > 0);
  if (!changes.length) return;
  const edits = changes.map(
    ({ file, added, removed }) =>
      `${file}: ${[...added.map((tag) => `+${tag}`), ...removed.map((tag) => `−${tag}`)].join(", ")}`,
  );
  const lines = [...faults, ...edits].slice(0, MOST_LISTED).map((line) => element("li", {}, line));
  const content = [
    element("p", {}, "Close your photo manager first. The photos themselves are not altered."),
    element("ul", { tabIndex: 0 }, lines),
  ];
  if (!(await ask(`Write ${counted(changes.length, "sidecars")}?`, content, [["yes", "Write them"]]))) return;
  const done = await change(() => post("write-tags?dry_run=false"));
  if (done)
    tell(
      [`Wrote ${counted(done.changes.length, "sidecars")}.`, ...done.refusals.slice(0, 3)].join(" "),
      done.refusals.length > 0,
    );
}
