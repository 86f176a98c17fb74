// The reviewer's decisions: kept in the browser, undone step by step, and saved as the --corrections file.
class Decisions {
  // `given` holds the run's own corrections, as [item, label, accepted]. A saved file repeats them.
  constructor(key, given) {
    this.key = `mlcore-review ${key}`;
    this.given = given;
    this.load();
  }

  load() {
    this.byItem = new Map();
    this.steps = [];
    for (const [item, label, accepted] of this.given) this.put(item, label, { accepted, saved: true });
    let kept = [];
    try {
      kept = JSON.parse(localStorage.getItem(this.key)) ?? [];
    } catch {
      // `keep` will say that the browser stores nothing.
    }
    for (const [item, ...own] of kept) {
      for (const [label, accepted, saved] of own) {
        // The file may have been edited since it was saved, and then it has the last word.
        if (!saved || this.of(item, label) === undefined) this.put(item, label, { accepted: !!accepted, saved: !!saved });
      }
    }
  }

  // true, false, or undefined while it is open.
  of(item, label) {
    return this.byItem.get(item)?.get(label)?.accepted;
  }

  labelsOf(item) {
    return [...(this.byItem.get(item)?.keys() ?? [])];
  }

  get rows() {
    return [...this.byItem].flatMap(([item, own]) => [...own].map(([label, entry]) => ({ item, label, ...entry })));
  }

  put(item, label, entry) {
    if (!this.byItem.has(item)) this.byItem.set(item, new Map());
    this.byItem.get(item).delete(label);
    if (entry) this.byItem.get(item).set(label, entry);
  }

  // One step, of changes [item, label, accepted].
  apply(changes) {
    if (!changes.length) return;
    this.steps.push(changes.map(([item, label]) => [item, label, this.of(item, label)]));
    this.change(changes);
  }

  undo() {
    if (this.steps.length) this.change(this.steps.pop().reverse());
  }

  change(changes) {
    for (const [item, label, accepted] of changes) {
      this.put(item, label, accepted === undefined ? null : { accepted, saved: false });
    }
    this.keep();
  }

  keep() {
    const packed = [...this.byItem].map(([item, own]) => [item, ...[...own].map(([label, entry]) => [label, +entry.accepted, +entry.saved])]);
    try {
      localStorage.setItem(this.key, JSON.stringify(packed));
      this.isKept = true;
    } catch {
      this.isKept = false;
    }
  }

  save() {
    // An apostrophe keeps a spreadsheet from running text as a formula. The pipeline takes it off again.
    const cell = (text) => `"${text.replace(/^(?='*\s*[-=+@])/, "'").replaceAll('"', '""')}"`;
    const lines = this.rows.map((row) => `${cell(row.item)},${cell(row.label)},${row.accepted ? "accept" : "reject"}\n`);
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob(["item,label,decision\n", ...lines], { type: "text/csv" }));
    link.download = "decisions.csv";
    link.click();
    for (const own of this.byItem.values()) for (const entry of own.values()) entry.saved = true;
    this.keep();
  }
}
