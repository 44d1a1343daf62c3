"""Crops under review: what a model proposed for each, and what a person has decided."""

import collections
import hashlib
import logging
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from tsr_jax import storage
from tsr_jax.data import class_names, files
from tsr_jax.data.edits import crop_decisions
from tsr_jax.data.edits.edit_log import LoggedEdit
from tsr_jax.data.tabular import tables
from tsr_jax.errors import TsrError
from tsr_jax.review.model.history import History

HARVESTED, ADAPTED, LABELS = "crops.csv", "pool.csv", "labels.csv"
_COLUMNS = {
    "path": ["path"],
    "proposed": ["proposed"],
    "confidence": ["confidence", "lead"],
    "track": ["track"],
    "label": ["label"],
    "fate": ["fate"],
}
_LABELS_DIGESTS = "labels_sha256"
# The crops that were selected, where an edit has those of their tracks too. Not in format 1.
_CHOSEN = "chosen"
_log = logging.getLogger(__name__)


class ReviewCrop(NamedTuple):
    """`name` is its path as the table has it, and `label` one that a person typed there."""

    name: str
    proposed: str
    confidence: float
    track: str
    label: str
    fate: str


def crop_table(path: Path) -> Path | None:
    """The table of a folder from `harvest` or `adapt`."""
    if not path.is_dir():
        return path if files.fold(path.name) in (HARVESTED, ADAPTED) and path.exists() else None
    found = (files.PathFinder().find(path, x) for x in (HARVESTED, ADAPTED))
    return next(filter(None, found), None)


class CropReview:
    """A decision is a class, or empty for a crop that is rejected."""

    def __init__(self, table: Path, history: History) -> None:
        self.history, self.folder, self._finder = history, table.parent, files.PathFinder()
        # `adapt` lists crops that lie outside its workdir, while a harvest holds its own.
        self._root = None if files.fold(table.name) == ADAPTED else self.folder.resolve()
        self.crops = _read_crops(table)
        self._number = {x.name: number for number, x in enumerate(self.crops)}
        self._by_track = collections.defaultdict(list)
        self._by_class = collections.defaultdict(list)
        for number, crop in sorted(enumerate(self.crops), key=lambda x: x[1].confidence):
            self._by_track[crop.track].append(number)
            self._by_class[crop.proposed].append(number)
        self._entries = {x.id: self._decisions_in(x) for x in history.log.done()}
        self.decisions = self._write_labels(self._entries.values())

    def decide(
        self,
        numbers: Sequence[int],
        verdict: str,
        label: str,
        *,
        by_track: bool,
        seen: Mapping[int, str | None],
    ) -> dict[str, object]:
        """Labels or rejects crops, and returns the new state. A no-op is not logged.

        `verdict` is accept, reject, or relabel as `label`. `by_track` extends it to each crop's
        track. `seen` holds the decisions that the page showed, and no other is overwritten.
        """
        if verdict == "relabel" and not (label.strip() and label.isprintable()):
            raise TsrError("Type the name of a class.")
        with self.history.lock:
            spelling = {class_names.class_key(x): x for x in self.classes()}
            label = spelling.get(class_names.class_key(label), label.strip())
            decided: dict[int, str] = {}
            for crop, number in ((self._crop(x), x) for x in numbers):
                given = {"accept": crop.proposed, "reject": "", "relabel": label}[verdict]
                so_far = self.decisions.get(number)
                if so_far not in (None, given, seen.get(number, so_far)):
                    other = self._describe({number: so_far or ""})
                    raise TsrError(f"Another tab was first, in {other}. That is left as it is.")
                members = self._by_track[crop.track] if by_track and crop.track else [number]
                decided |= {x: given for x in members if not self._was_decided_apart(x, number)}
            if decided.items() <= self.decisions.items():
                return self.state()
            rows = [(self.crops[x].name, self._digest(x), y) for x, y in decided.items()]
            fields = {crop_decisions.CROPS: rows, _CHOSEN: [self.crops[x].name for x in numbers]}
            decisions = self._write_labels([*self._entries.values(), decided])
            entry = self.history.log.add(fields)
            self._entries[entry.id], self.decisions = decided, decisions
            self.history.advance()
            return self.state() | {"edit": entry.id}

    def undo_or_redo(self, *, undo: bool, revision: int) -> dict[str, object]:
        """Returns the new state, with the edit's id and its crops' places in their group."""
        with self.history.lock:
            entry = self.history.next_entry(undo=undo, revision=revision)
            entries = dict(self._entries)
            if undo:
                decided = entries.pop(entry.id)
            else:
                decided = entries[entry.id] = self._decisions_in(entry)
            decisions = self._write_labels(entries.values())
            self.history.undo_or_redo(entry, self._describe(decided), undo=undo)
            self._entries, self.decisions = entries, decisions
            names = set(entry.fields.get(_CHOSEN, ()))
            chosen = {x for x in decided if self.crops[x].name in names} or set(decided)
            group = self.crops[min(chosen)].proposed if chosen else ""
            places = [i for i, x in enumerate(self._by_class.get(group, ())) if x in chosen]
            return self.state() | {"edit": entry.id, "group": group, "places": places}

    def classes(self) -> list[str]:
        own = [*self._by_class, *filter(None, self.decisions.values()), "unknown"]
        known = class_names.GTSRB + class_names.BTSC + class_names.TSRD
        return list(class_names.distinct_classes(own + [x for x in known if x not in own]))

    def state(self) -> dict[str, object]:
        with self.history.lock:
            groups = [
                {"name": name, "count": len(x), "left": sum(y not in self.decisions for y in x)}
                for name, x in self._by_class.items()
            ]
            labelled = sum(map(bool, self.decisions.values()))
            return self.history.state() | {
                "name": self.folder.resolve().name,
                "groups": groups,
                "classes": self.classes(),
                "labelled": labelled,
                "rejected": len(self.decisions) - labelled,
            }

    def group(self, proposed: str, count: int) -> list[dict[str, object]]:
        """The first `count` crops of a proposed class, least confident first."""
        with self.history.lock:
            return [
                self.crops[x]._asdict()
                | {"number": x, "decision": self.decisions.get(x)}
                | {"frames": len(self._by_track[self.crops[x].track]) if self.crops[x].track else 1}
                for x in self._by_class.get(proposed, [])[:count]
            ]

    def file(self, number: int) -> Path:
        name = self._crop(number).name
        path = self._finder.find(self.folder, name)
        is_crop = path and files.is_image(path) and path.is_file()
        if not (path and is_crop) or (self._root and not path.resolve().is_relative_to(self._root)):
            raise TsrError(f"{name} is not a picture in {self.folder}.")
        return path

    def _crop(self, number: int) -> ReviewCrop:
        if not 0 <= number < len(self.crops):
            raise TsrError("There is no such crop.")
        return self.crops[number]

    def _digest(self, number: int) -> str | None:
        try:
            return crop_decisions.digest(self.file(number))
        except TsrError:
            return None

    def _decisions_in(self, entry: LoggedEdit) -> dict[int, str]:
        decided = {}
        for name, digest, label in entry.fields[crop_decisions.CROPS]:
            if name in self._number and self._digest(self._number[name]) == digest:
                decided[self._number[name]] = label
            else:
                _log.warning("%s has changed or gone since it was reviewed; it is left out.", name)
        return decided

    def _check_labels_are_ours(self) -> None:
        path = self._finder.find(self.folder, LABELS)
        ours = self.history.log.get_metadata(_LABELS_DIGESTS)
        if path and hashlib.sha256(path.read_bytes()).hexdigest() not in (ours or ()):
            raise TsrError(
                f"{path} holds labels that were not made here, and would be written over; "
                f"rename it. Labels in the label column of {HARVESTED} are taken as decisions."
            )

    def _was_decided_apart(self, number: int, chosen: int) -> bool:
        if number not in self.decisions or number == chosen:
            return False
        last = next((x for x in reversed(self._entries.values()) if number in x or chosen in x), {})
        is_alike = self.decisions[number] == self.decisions.get(chosen)
        return not is_alike or (number in last) != (chosen in last)

    def _describe(self, decided: Mapping[int, str]) -> str:
        if not decided:
            return "a decision on crops that have changed or gone since"
        what = f"{len(decided):,} crops" if len(decided) > 1 else self.crops[min(decided)].name
        labels = sorted(set(decided.values()))
        return f"labelling {what} as {', '.join(labels)}" if any(labels) else f"rejecting {what}"

    def _write_labels(self, edits: Iterable[dict[int, str]]) -> dict[int, str]:
        """Returns the decisions after those edits. It may raise, so call it before logging one."""
        self._check_labels_are_ours()
        decisions = {number: x.label for number, x in enumerate(self.crops) if x.label}
        for decided in edits:
            decisions |= decided
        labelled = ((self.crops[x], y) for x, y in sorted(decisions.items()) if y)
        rows = [(x.name, label, x.track) for x, label in labelled]
        path, text = self.folder / LABELS, tables.table_text([("path", "label", "track"), *rows])
        if rows or os.path.exists(path):
            # Both digests are stored first, so that either file is recognised after a crash.
            versions = [text.encode(), *([path.read_bytes()] if path.exists() else [])]
            digests = [hashlib.sha256(x).hexdigest() for x in versions]
            self.history.log.set_metadata(_LABELS_DIGESTS, digests)
            with storage.atomic_write(path) as scratch:
                scratch.write_bytes(versions[0])
        return decisions


def _read_crops(table: Path) -> list[ReviewCrop]:
    crops = {}
    for line, cells in tables.read_table(table, _COLUMNS, required=("path", "proposed")):
        text = cells.get("confidence", "").replace(",", ".") or "0"
        if not re.fullmatch(r"-?\d{1,9}(\.\d*)?([eE]-\d+)?", text):
            raise TsrError(f"{table}, line {line}: the confidence must be a number.")
        if not files.is_image(Path(cells["path"])):
            raise TsrError(
                f"{table}, line {line}: {cells['path']!r} is no picture; delete the row."
            )
        more = (cells.get(x, "") for x in ("track", "label", "fate"))
        name, proposed = cells["path"], cells["proposed"] or "unknown"
        crops[name] = ReviewCrop(name, proposed, float(text), *more)
    if not crops:
        raise TsrError(f"{table} lists no crops.")
    return list(crops.values())
