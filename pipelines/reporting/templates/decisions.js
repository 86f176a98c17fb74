// The reviewer's decisions: kept in the browser, undone step by step, and saved as the --corrections file.
class Decisions {
  // `given` holds the run's own corrections, as [item, label, accepted]. A saved file repeats them.
  constructor(key, given, items) {
    this.key = `mlcore-review ${key}`;
    this.given = given;
    this.fingerprints = new Map(items.map((item) => [item.id, item.fingerprint ?? ""]));
    this.names = new Map(items.filter((item) => item.fingerprint).map((item) => [item.fingerprint, item.id]));
    this.load();
  }

  load() {
    this.byItem = new Map();
    this.steps = [];
    for (const [item, label, accepted, fingerprint] of this.given) {
      if (!this.fingerprints.has(item)) this.fingerprints.set(item, fingerprint);
      this.put(item, label, { accepted, saved: true });
    }
    let kept = [];
    try {
      kept = JSON.parse(localStorage.getItem(this.key)) ?? [];
    } catch {
      // `keep` will say that the browser stores nothing.
    }
    for (const [name, ...own] of kept) {
      const item = this.presentName(name, own[0]?.[3]);
      for (const [label, accepted, saved] of own) {
        // The file may have been edited since it was saved, and then it has the last word.
        if (!saved || this.of(item, label) === undefined) this.put(item, label, { accepted: !!accepted, saved: !!saved });
      }
    }
  }

  // The item may have been moved or renamed since the browser kept its decisions.
  presentName(name, fingerprint) {
    if (!fingerprint || this.fingerprints.get(name) === fingerprint) return name;
    if (this.names.has(fingerprint)) return this.names.get(fingerprint);
    // A file that was edited is the same item, but another row under the same number is not.
    const present = fingerprint.startsWith("row-") && this.fingerprints.has(name) ? `${name} (earlier)` : name;
    if (!this.fingerprints.has(present)) this.fingerprints.set(present, fingerprint);
    return present;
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
    const packed = [...this.byItem].map(([item, own]) => [item, ...[...own].map(([label, entry]) => [label, +entry.accepted, +entry.saved, this.fingerprints.get(item)])]);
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
    const lines = this.rows.map((row) => `${cell(row.item)},${cell(row.label)},${row.accepted ? "accept" : "reject"},${cell(this.fingerprints.get(row.item) ?? "")}\n`);
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob(["item,label,decision,fingerprint\n", ...lines], { type: "text/csv" }));
    link.download = "decisions.csv";
    link.click();
    for (const own of this.byItem.values()) for (const entry of own.values()) entry.saved = true;
    this.keep();
  }
}
