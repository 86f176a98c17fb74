"""Each item's labels in the light of every decision so far, kept in step with the store."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from pipelines._errors import InputError
from pipelines.datasets.dataset import CLASSES, FACES, JUDGEMENTS, REVIEWED, TAGS, Dataset, Decision, Item
from pipelines.io.sources import Sources
from pipelines.labels.corrections import correct, key_for
from pipelines.labels.decision_store import Action, Change, DecisionStore, Kind, check_application, decisions_in
from pipelines.labels.decisions import plain_label, standing
from pipelines.labels.faces import UNNAMED
from pipelines.labels.following import present_names
from pipelines.labels.marks import WHOLE
from pipelines.labels.tag_names import TagNames

Subject = tuple[str, str]  # of a decision on an item: its part, and its label's key


class Ledger:
    """It starts from what the run applied, and follows the store from the action `last` on. It is not thread-safe."""

    def __init__(self, dataset: Dataset, store: DecisionStore, last: str, application: str, data: str) -> None:
        self.decides, self.key = dataset.decides, key_for(dataset.decides)
        self._store, self._application, self._data = store, application, data
        self.items = {item.id: item for item in reversed(dataset.items)}
        has_labels = not self._takes_parts
        self.labels = {name: item.labels if has_labels else [] for name, item in self.items.items()}
        self.counts = Counter(label for own in self.labels.values() for label in own)
        self._spellings = {self.key(label): label for label in self.counts}
        self._given = {name: list(map(self._spelled, own)) for name, own in dataset.as_given.items()}
        self.decided: dict[str, dict[Subject, Decision]] = defaultdict(dict)
        for decision in dataset.decisions:
            if decision.item in self.items:
                self._note(decision)
        self.version = 0  # rises with each action
        self.changed: dict[str, int] = {}  # by item, the latest last: the version that changed it
        self.history = store.actions()
        check_application(self.history, application, store.path)
        stamps = [action.stamp for action in self.history]
        for action in self.history[stamps.index(last) + 1 if last in stamps else 0 :]:
            self._apply(action)

    def follow(self) -> None:
        """Take in what another process has added to the store."""
        for action in self._store.actions(self._last):
            self.history.append(action)
            self._apply(action)

    def decide(self, decisions: Sequence[Decision], kind: Kind, guesses: Mapping[str, str]) -> list[Decision]:
        """Store them as one action, and return what they changed. Accepting a class withdraws any other."""

        def changes() -> list[Change]:
            found, now = [], dict[str, dict[Subject, Decision]]()
            for decision in map(self._tidied, decisions):
                own = now.setdefault(decision.item, dict(self.decided.get(decision.item, {})))
                rivals = [one for one in own.values() if self._is_exclusive(one) and one.part_key == decision.part_key]
                rivals = rivals if self._is_exclusive(decision) else []
                rivals = [
                    one._replace(accepted=None) for one in rivals if self._subject(one) != self._subject(decision)
                ]
                for one in (*rivals, decision):
                    earlier = own.get(self._subject(one))
                    before = earlier.accepted if earlier else None
                    if before != one.accepted:
                        own[self._subject(one)] = one
                        found.append(Change(one, before, guesses.get(one.item, "")))
            return found

        return self._store_action(lambda: Action(kind, changes(), self._application, self._data))

    def undo(self) -> list[Decision]:
        """Take back the last action that still stands, and return what that changed."""

        def opposite() -> Action:
            last = self.undoable
            changes = list(reversed(last.changes)) if last else []
            earlier = self._under_present_names([decision._replace(accepted=before) for decision, before, _ in changes])
            undone = [Change(one, change.decision.accepted) for one, change in zip(earlier, changes, strict=True)]
            return Action("undo", undone, self._application, self._data, last.stamp if last else "")

        return self._store_action(opposite)

    def note_written(self) -> None:
        """The decisions so far are now in the user's own files, so withdrawing one will change nothing."""
        self._store_action(lambda: Action("write", [], self._application, self._data))

    @property
    def undoable(self) -> Action | None:
        return next(reversed(self.actions_that_stand()), None)

    def actions_that_stand(self) -> list[Action]:
        undone = {action.undoes for action in self.history}
        return [action for action in self.history if action.kind in ("decide", "bulk") and action.stamp not in undone]

    def decisions(self) -> list[Decision]:
        return [decision for own in self.decided.values() for decision in own.values()]

    def unmatched(self) -> list[Decision]:
        """Return the stored decisions whose items are not in this run."""
        stored = self._under_present_names([one for own in self.history for one in decisions_in(own, self._data)])
        return standing((one for one in stored if one.item not in self.items), self.key)

    def verdict(self, name: str, label: str, part: str = "") -> bool | None:
        decision = self.decided.get(name, {}).get((part, self.key(label)))
        return decision.accepted if decision else None

    def rejected(self, name: str) -> list[str]:
        return [one.label for one in self.decided.get(name, {}).values() if not one.accepted]

    def corrected(self, name: str) -> Item:
        """Return the item as a run would read it now."""
        item = self.items[name]
        if name not in self._given:
            return item
        given = self._given[name]
        label = list(given) if self.decides == TAGS else next(iter(given), None)
        item = replace(item, label=label, split="" if item.split == REVIEWED and not given else item.split)
        correct(item, list(self.decided.get(name, {}).values()), self.key)
        return item

    def _store_action(self, make: Callable[[], Action]) -> list[Decision]:
        while True:
            self.follow()
            action = make()
            if not action.changes and action.kind != "write":
                return []
            if stored := self._store.add(action, self._last):
                self.history.append(stored)
                self._apply(stored)
                return [change.decision for change in stored.changes]

    def _apply(self, action: Action) -> None:
        self.version += 1
        if action.kind == "write":
            self._given = {name: self.labels[name] for name in self._given if name in self.labels}
        decisions = self._under_present_names(decisions_in(action, self._data))
        decisions = [one for one in decisions if one.item in self.items and bool(one.part) == self._takes_parts]
        for decision in decisions:
            self._note(decision)
        for name in dict.fromkeys(decision.item for decision in decisions):
            self.changed.pop(name, None)
            self.changed[name] = self.version
            if not self._takes_parts:
                self._given.setdefault(name, self.labels[name])
                self.counts.subtract(self.labels[name])
                self.labels[name] = self.corrected(name).labels
                self.counts.update(self.labels[name])
        self.counts = +self.counts
        self._spellings = {self.key(label): label for label in self.counts}

    def _note(self, decision: Decision) -> None:
        own = self.decided[decision.item]
        own.pop(self._subject(decision), None)
        if decision.accepted is not None:
            own[self._subject(decision)] = decision._replace(label=self._spelled(decision.label))
        if not own:
            del self.decided[decision.item]

    def _is_exclusive(self, decision: Decision) -> bool:
        """An item has one class, and a face one name."""
        is_a_name = self.decides == FACES and not decision.label.startswith(UNNAMED)
        return bool(decision.accepted) and (self.decides == CLASSES or is_a_name)

    def _tidied(self, decision: Decision) -> Decision:
        label = plain_label(decision.label)
        if not label:
            raise InputError(f"A decision on {decision.item} names no label.")
        if self.decides == TAGS and decision.accepted and self._spellings.get(self.key(label)) not in self.counts:
            label = TagNames(self.counts).whole_path(label, self.labels[decision.item])
        part = (decision.part or WHOLE) if self._takes_parts else ""
        fingerprint = self.items[decision.item].fingerprint
        return Decision(decision.item, self._spelled(label), decision.accepted, fingerprint, part)

    def _spelled(self, label: str) -> str:
        """A label keeps the spelling that it came with first."""
        return self._spellings.setdefault(self.key(label), label)

    def _subject(self, decision: Decision) -> Subject:
        return decision.part_key, self.key(decision.label)

    def _under_present_names(self, decisions: Iterable[Decision]) -> list[Decision]:
        """A decision whose item cannot be found goes under a name that none has."""
        decisions, fingerprints = list(decisions), self._fingerprints
        moved = list({one for one in decisions if fingerprints.get(one.item) != one.fingerprint})
        names = dict(
            zip(moved, present_names(moved, fingerprints, fingerprints.__getitem__, Sources(), 0), strict=True)
        )
        return [
            one._replace(item=names[one] or (f"{one.item} (earlier)" if one.item in self.items else one.item))
            if one in names
            else one
            for one in decisions
        ]

    @cached_property
    def _fingerprints(self) -> dict[str, str]:
        return {name: item.fingerprint for name, item in self.items.items()}

    @property
    def _takes_parts(self) -> bool:
        return self.decides in (JUDGEMENTS, FACES)

    @property
    def _last(self) -> str:
        return self.history[-1].stamp if self.history else ""
