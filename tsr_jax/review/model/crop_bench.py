"""Crops under review: what a model proposed for each, and what a person has decided."""

import collections
import hashlib
import logging
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from tsr_jax import storage
from tsr_jax.data import class_names, crop_decisions, files, tables
from tsr_jax.data.edit_log import Entry
from tsr_jax.errors import TsrError
from tsr_jax.review.model.history import History

HARVESTED, ADAPTED, LABELS = "crops.csv", "pool.csv", "labels.csv"
_COLUMNS = {
    "path": ["path"],
    "proposed": ["proposed"],
    "certainty": ["confidence", "lead"],
    "track": ["track"],
    "label": ["label"],
    "fate": ["fate"],
}
_WRITTEN = "labels_sha256"
_log = logging.getLogger(__name__)


class Crop(NamedTuple):
    """`name` is its path as the table has it, and `label` one that a person typed there."""

    name: str
    proposed: str
    certainty: float
    track: str
    label: str
    fate: str


def crop_table(path: Path) -> Path | None:
    """The table of a folder from `harvest` or `adapt`."""
    if not path.is_dir():
        return path if files.fold(path.name) in (HARVESTED, ADAPTED) and path.exists() else None
    return next(
        filter(None, (files.PathFinder().find(path, x) for x in (HARVESTED, ADAPTED))), None
    )


class CropBench:
    """A decision is a class, or empty for a crop that is rejected."""

    def __init__(self, table: Path, history: History) -> None:
        self.history, self.folder, self._finder = history, table.parent, files.PathFinder()
        # `adapt` lists crops that lie outside its workdir, while a harvest holds its own.
        self._root = None if files.fold(table.name) == ADAPTED else self.folder.resolve()
        self.crops = _read_crops(table)
        self._number = {x.name: number for number, x in enumerate(self.crops)}
        self._by_track, self._by_class = (
            collections.defaultdict(list),
            collections.defaultdict(list),
        )
        for number, crop in sorted(enumerate(self.crops), key=lambda x: x[1].certainty):
            self._by_track[crop.track].append(number)
            self._by_class[crop.proposed].append(number)
        self._entries = {x.id: self._decided_by(x) for x in history.log.done()}
        self._check_labels_are_ours()
        self._follow()

    def decide(self, numbers: Sequence[int], verdict: str, label: str, *, by_track: bool) -> None:
        """`verdict` is accept, reject or relabel. A track takes its chosen crop's class."""
        if verdict == "relabel" and not (label.strip() and label.isprintable()):
            raise TsrError("Type the name of a class.")
        with self.history.lock:
            spelling = {class_names.class_key(x): x for x in self.classes()}
            label = spelling.get(class_names.class_key(label), label.strip())
            decided: dict[int, str] = {}
            for crop, number in ((self._crop(x), x) for x in numbers):
                given = {"accept": crop.proposed, "reject": "", "relabel": label}[verdict]
                members = self._by_track[crop.track] if by_track and crop.track else [number]
                # A crop that was decided apart from the chosen one stays as it is.
                so_far = self.decisions.get(number)
                decided |= {x: given for x in members if self.decisions.get(x, so_far) == so_far}
            self._check_labels_are_ours()
            rows = [(self.crops[x].name, self._digest(x), y) for x, y in decided.items()]
            self._entries[self.history.log.add({crop_decisions.CROPS: rows}).id] = decided
            self._follow()

    def step(self, *, back: bool, seen: int) -> None:
        with self.history.lock:
            self._check_labels_are_ours()
            entry = self.history.step(back=back, seen=seen)
            if self._entries.pop(entry.id, None) is None:
                self._entries[entry.id] = self._decided_by(entry)
            self._follow()

    def classes(self) -> list[str]:
        own = [*self._by_class, *filter(None, self.decisions.values()), "unknown"]
        known = class_names.GTSRB + class_names.BTSC + class_names.TSRD
        return list(class_names.distinct_classes(own + [x for x in known if x not in own]))

    def state(self) -> dict[str, Any]:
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

    def group(self, proposed: str, count: int) -> list[dict[str, Any]]:
        """The least certain first."""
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

    def _crop(self, number: int) -> Crop:
        if not 0 <= number < len(self.crops):
            raise TsrError("There is no such crop.")
        return self.crops[number]

    def _digest(self, number: int) -> str | None:
        try:
            return crop_decisions.digest(self.file(number))
        except TsrError:
            return None

    def _decided_by(self, entry: Entry) -> dict[int, str]:
        decided = {}
        for name, digest, label in entry.fields[crop_decisions.CROPS]:
            if name in self._number and self._digest(self._number[name]) == digest:
                decided[self._number[name]] = label
            else:
                _log.warning("%s has changed or gone since it was reviewed; it is left out.", name)
        return decided

    def _check_labels_are_ours(self) -> None:
        path, ours = self._finder.find(self.folder, LABELS), self.history.log.recall(_WRITTEN)
        if path and hashlib.sha256(path.read_bytes()).hexdigest() not in (ours or ()):
            raise TsrError(
                f"{path} holds labels that were not made here, and would be written over; "
                f"rename it. Labels in the label column of {HARVESTED} are taken as decisions."
            )

    def _follow(self) -> None:
        self.decisions = {number: x.label for number, x in enumerate(self.crops) if x.label}
        for decided in self._entries.values():
            self.decisions |= decided
        self.history.revision += 1
        labelled = ((self.crops[x], y) for x, y in sorted(self.decisions.items()) if y)
        rows = [(x.name, label, x.track) for x, label in labelled]
        path, text = self.folder / LABELS, tables.table_text([("path", "label", "track"), *rows])
        if rows or os.path.exists(path):
            # Noted first, so that the file is known for ours whichever a crash leaves.
            versions = [text.encode(), *([path.read_bytes()] if path.exists() else [])]
            self.history.log.remember(_WRITTEN, [hashlib.sha256(x).hexdigest() for x in versions])
            with storage.replacing(path) as scratch:
                scratch.write_bytes(versions[0])


def _read_crops(table: Path) -> list[Crop]:
    crops = {}
    for line, cells in tables.read_table(table, _COLUMNS, required=("path", "proposed")):
        text = cells.get("certainty", "").replace(",", ".") or "0"
        if not re.fullmatch(r"-?\d{1,9}(\.\d*)?([eE]-\d+)?", text):
            raise TsrError(f"{table}, line {line}: the confidence must be a number.")
        if not files.is_image(Path(cells["path"])):
            raise TsrError(
                f"{table}, line {line}: {cells['path']!r} is no picture; delete the row."
            )
        more = (cells.get(x, "") for x in ("track", "label", "fate"))
        crops[cells["path"]] = Crop(
            cells["path"], cells["proposed"] or "unknown", float(text), *more
        )
    if not crops:
        raise TsrError(f"{table} lists no crops.")
    return list(crops.values())
