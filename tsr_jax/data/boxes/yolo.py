"""Reads YOLO's labels: a text file for each image, with a normalised row for each box."""

import collections
import functools
import logging
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from tsr_jax.data import files
from tsr_jax.data.boxes import box_splits, shapes, yolo_rows
from tsr_jax.data.boxes.file_index import FileIndex
from tsr_jax.data.boxes.scenes import NORMALISED, AnnotatedImage, Annotations, Splits
from tsr_jax.data.boxes.yolo_rows import Names
from tsr_jax.data.class_names import class_key
from tsr_jax.data.splitting import division, split_lists
from tsr_jax.data.tabular.text_files import read_text
from tsr_jax.data.tabular.yaml_files import MAX_MIB, read_yaml
from tsr_jax.errors import TsrError

NAME = "YOLO"
_NAME_LISTS = ("classes.txt", "_darknet.labels")
_IMAGE_FOLDERS = ("images", "jpegimages")
# A `data.yaml` and its content.
_Config = tuple[Path, Mapping[str, object]]
_log = logging.getLogger(__name__)


def label_files(layout: FileIndex) -> list[Path]:
    configs = _config_files(layout.with_suffix(".yaml", ".yml"))
    if layout.file:
        return configs
    texts = [x for x in layout.with_suffix(".txt") if layout.is_sidecar(x)]
    if any(map(yolo_rows.has_rows, texts)):
        return texts
    # A classification data set may have a `data.yaml` too.
    return configs if configs and any(map(_image_folder, layout.images[:1])) else []


def splits(layout: FileIndex, paths: list[Path]) -> Splits:
    """Takes the images that `data.yaml` names or, if it names none, all that there are."""
    found = _config_files(layout.with_suffix(".yaml", ".yml"))
    if len(found) > 1:
        raise TsrError(f"{found[0]} and {found[1]} both name classes; give one as --data.")
    config = _config(layout, found)
    lists = list(split_lists.from_config(*config)) if found and config else []
    images = list(dict.fromkeys(Path(row) for each in lists for row in each.rows))
    for each in (x for x in lists if not x.rows):
        _log.warning("%s: the %s images are not found.", each.file, each.split)
    labels = _labels(layout, images or layout.images, [x for x in paths if x.suffix == ".txt"])
    if not labels:
        raise TsrError(f"{layout.root} holds no images; put them in a folder named images.")
    if layout.file and images:
        given = [layout.split_of(x.parent) for x in labels]
        parts = division.divide(list(map(str, labels)), given, [x for x in lists if x.rows])
    else:
        given = [layout.split_of(file.parent) if file else None for file in labels.values()]
        parts = box_splits.divide(layout, list(labels), given)
    names = functools.cache(functools.partial(_names_for, layout, found, config))
    fields = config[1] if config else {}
    return division.lazy_splits(parts, [*labels.items()], lambda x: _read(dict(x), names, fields))


def _config(layout: FileIndex, found: Sequence[Path]) -> _Config | None:
    """Also looks in the two folders above, since the user may have given one split's folder."""
    above = [x / "data.yaml" for x in layout.root.resolve().parents[:2]]
    paths = found or _config_files([x for x in above if x.is_file()])
    return (paths[0], read_yaml(paths[0])) if paths else None


def _config_files(paths: Sequence[Path]) -> list[Path]:
    key = re.compile(rb"""(^|[\r\n])[^\w\r\n]*names["']?\s*:""")
    return [path for path in paths if key.search(files.read_head(path, MAX_MIB << 20))]


def _names_for(
    layout: FileIndex, found: Sequence[Path], config: _Config | None, folder: Path
) -> Names:
    """The class names for a folder of labels. LabelImg writes a list per folder, in any order."""
    lists = [x for x in layout.with_suffix(".txt", ".labels") if files.fold(x.name) in _NAME_LISTS]
    lists += layout.with_suffix(".names")
    if lists and not found:
        nearest = max(
            lists, key=lambda x: len(set(x.absolute().parents) & {folder, *folder.parents})
        )
        return dict(enumerate(read_text(nearest).strip().splitlines()))
    if config:
        names = _names(config[0], config[1].get("names"))
        for beside in (x for x in lists if x.absolute().parent == folder):
            own = [class_key(x.strip()) for x in read_text(beside).strip().splitlines()]
            listed = {class_key(name): number for number, name in names.items()}
            if any(listed.get(name, number) != number for number, name in enumerate(own)):
                raise TsrError(
                    f"{beside} and {config[0]} put the classes in different orders; delete "
                    "the list if the labels follow the description, or else renumber them."
                )
        return names
    _log.warning("%s: no data.yaml or classes.txt names the classes, so they are numbers.", folder)
    return None


def _names(path: Path, given: object) -> dict[int, str]:
    by_id = dict(enumerate(given)) if isinstance(given, list) else given
    pairs = list(by_id.items()) if isinstance(by_id, dict) else []
    if not (pairs and all(str(x).isdecimal() and type(y) is str for x, y in pairs)):
        raise TsrError(f"{path}: names must be a list, such as [stop, give_way].")
    return {int(number): name for number, name in pairs}


def _labels(
    layout: FileIndex, images: Sequence[Path], texts: Sequence[Path]
) -> dict[Path, Path | None]:
    """Each image's label file. Previews and masks that share a scene's stem are left out."""
    finder = files.PathFinder()
    usual = {image: _label_file(image, finder) for image in images}
    claims = collections.Counter(usual.values())
    labels = {image: file for image, file in usual.items() if file and claims[file] == 1}
    # The rest are matched by name: in `train_img` and `train_labels`, or beside a mask.
    unsolved = {x.parent for x in images} - {x.parent for x in labels}
    shared = [file for file, count in claims.items() if file and count > 1]
    spare = [x for x in texts if x not in claims] if unsolved else []
    found = {x: layout.finder.find(x, x.stem) for x in (*shared, *spare)}
    labels |= box_splits.labels_by_image(
        {x: y for x, y in found.items() if y and (x in claims or y.parent in unsolved)}
    )
    if not labels:
        return usual
    folders, file = {x.parent for x in labels}, next(iter(labels.values()))
    stems = {x.stem for x in labels}
    twins = {x.with_suffix("") for x in labels}

    def is_scene(image: Path) -> bool:
        is_elsewhere = image.parent not in folders and not layout.split_of(image.parent)
        is_copy = (image.stem in stems and is_elsewhere) or image.with_suffix("") in twins
        return not (is_copy or layout.finder.is_derived(image, file))

    if copies := [x for x in images if x not in labels and not is_scene(x)]:
        _log.info("Taken for previews or masks: %d images, such as %s.", len(copies), copies[0])
    return {x: labels.get(x) for x in images if x in labels or is_scene(x)}


def _read(
    labels: Mapping[Path, Path | None], names: Callable[[Path], Names], config: Mapping[str, object]
) -> Annotations:
    rows = {file: yolo_rows.read(file) for file in labels.values() if file}
    if not rows:
        raise TsrError(
            f"{next(iter(labels)).parent}: no image has a label file; put NAME.txt beside each, or "
            "in a folder named labels beside the one named images."
        )
    box_splits.warn_of_missing_labels([image for image, file in labels.items() if not file])
    every = [row for each in rows.values() for row in each]
    if config.get("task") == "obb" and (odd := [x for x in every if len(x.values) == 5]):
        shapes.refuse_angle(odd[0].origin, "last number", max(abs(x.values[4]) for x in odd))
    with_keypoints = "kpt_shape" in config or yolo_rows.have_keypoints(every)
    if with_keypoints:
        _log.info("The rows have keypoints, which are not used.")
    to_box = functools.partial(yolo_rows.to_box, with_keypoints=with_keypoints)
    boxes = {file: [to_box(x, names(file.absolute().parent)) for x in rows[file]] for file in rows}
    scenes = [AnnotatedImage(x, boxes[y] if y else [], NORMALISED) for x, y in labels.items()]
    listed = names(next(iter(rows)).absolute().parent) or {}
    return Annotations(scenes, [name.strip() for name in listed.values()])


def _label_file(image: Path, finder: files.PathFinder) -> Path | None:
    name = f"{image.stem}.txt"
    ways = [(image.parent, name), (image.parent, f"labels/{name}")]
    if folder := _image_folder(image):
        inner = image.absolute().parent.relative_to(folder)
        ways.insert(0, (folder.parent, f"labels/{inner}/{name}"))
    return next(filter(None, (finder.find(*way) for way in ways)), None)


def _image_folder(image: Path) -> Path | None:
    above = image.absolute().parents[:3]
    return next((x for x in above if files.fold(x.name) in _IMAGE_FOLDERS), None)
