"""Find the images in a folder, and tell from their paths who is in each."""

import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from jsrdr.datasets.dataset import Dataset
from jsrdr.datasets.images import image_suffixes, is_image, read_images

# Hidden files, what archivers and file servers add, editors' backups, and the two kinds of file
# in Extended Yale B that are not samples.
CLUTTER = re.compile(r"\..*|__MACOSX|@eaDir|.*(~|\.bak|\.orig|\.bad|_Ambient\.\w+)", re.IGNORECASE)
# Pictures that Pillow does not read. Passing over them would drop samples.
FOREIGN_SUFFIXES = {".heic", ".heif", ".avif", ".jxl", ".eps", ".dcm"}
SPLIT_FOLDER = re.compile(r"(train(ing)?|test(ing)?|val(id|idation)?|gallery|probe)([-_ ]?set)?")
# Names in a flat folder. The first scheme that fits every name is used; its group is the person.
SCHEMES = (
    r"([mw]-\d+)-\d+",  # m-001-01
    r"((?:person|subject|user|class|id|s|p)[-_. ]\d+)[-_. ].+",  # person_01_happy
    r"(?!img|image|photo|frame)([^\W\d_]+\d+)[-_. ].+",  # AR001-1, subject01.happy, yaleB01_P00A
    r"(\d{1,5})[-_. ]\d.*",  # 01_02, but not a date
    r"(\D+?)(?:[-_. (]*\d+\)?)?",  # Ada_Lovelace_0001, ada (2), ada3
    r"([^\W\d_]+)[-_. ][^\W\d_]+",  # ada_happy
)


def load_folder(folder: Path, size: tuple[int, int] | None, pattern: str | None) -> Dataset:
    """Load the images under a folder. See `load_dataset` for the arguments."""
    paths = _find_images(folder)
    if not paths:
        some = sorted(path.name for path in folder.iterdir())[:5]
        raise ValueError(
            f"{folder} holds no images (found {some}). For a .mat or .npz file, give its own path."
        )
    names = {
        path: tuple(unicodedata.normalize("NFC", part) for part in path.relative_to(folder).parts)
        for path in paths
    }
    names = dict(sorted(names.items(), key=lambda item: [_natural(part) for part in item[1]]))
    people = _people_by_layout(names) if pattern is None else _people_by_pattern(names, pattern)
    images = read_images(list(people), size)
    n, height, width = images.shape
    y = np.array(list(people.values()))
    return Dataset(images.reshape(n, -1), y, (height, width), folder.resolve().name)


def _natural(name: str) -> tuple[list[str | int], str]:
    """Sort 2 before 10, in the same way on every system."""
    pieces = re.split(r"(\d+)", name.casefold())
    return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)], name


def _walk(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    if (real := folder.resolve()) in above:  # a link back up the tree
        return
    for path in folder.iterdir():
        if CLUTTER.fullmatch(path.name):
            continue
        if path.is_dir():
            yield from _walk(path, (*above, real))
        elif path.is_file() or not path.exists():  # a broken link may be a lost sample
            yield path


def _find_images(folder: Path) -> list[Path]:
    """List every file that is meant as an image, so that a damaged one is noticed later."""
    suffixes = image_suffixes()
    images: list[Path] = []
    others: list[Path] = []
    for path in _walk(folder):
        suffix = path.suffix.lower()
        if suffix in FOREIGN_SUFFIXES and suffix not in suffixes:
            raise ValueError(f"Cannot load {path}. Convert {suffix} files to PNG or JPEG first.")
        (images if suffix in suffixes or is_image(path) else others).append(path)

    def form(path: Path) -> str:
        return re.sub(r"\d+", "0", path.name)

    # With no suffix to go by, a wrecked "subject02.sad" is known by a sound "subject01.sad".
    forms = set(map(form, images)) if others else set()
    return images + [path for path in others if form(path) in forms]


def _people_by_pattern(names: dict[Path, tuple[str, ...]], pattern: str) -> dict[Path, str]:
    try:
        regex = re.compile(pattern)
    except re.error as error:
        raise ValueError(f"y_key={pattern!r} is not a regular expression: {error}.") from error
    people = {}
    for path, parts in names.items():
        match = regex.search(name := "/".join(parts))
        if match is None or not (person := match[min(regex.groups, 1)]):
            raise ValueError(f"y_key={pattern!r} finds no person in {name!r}.")
        people[path] = person
    return people


def _people_by_layout(names: dict[Path, tuple[str, ...]]) -> dict[Path, str]:
    loose = [path for path, parts in names.items() if len(parts) == 1]
    nested = {path: parts for path, parts in names.items() if len(parts) > 1}
    if not nested:
        return _people_by_file_name({path: parts[0] for path, parts in names.items()})
    tops = {parts[0] for parts in nested.values()}
    if len(loose) >= len(tops):
        raise _unclear(f"Images lie both beside folders ({loose[0]}) and in them ({min(nested)}).")
    if loose:
        shown = ", ".join(path.name for path in loose)
        warnings.warn(f"Left out, being in no person's folder: {shown}", stacklevel=2)
    if len(tops) == 1 or all(SPLIT_FOLDER.fullmatch(top.lower()) for top in tops):
        return _people_by_layout({path: parts[1:] for path, parts in nested.items()})
    # person/session/image and group/person/image look alike, unless most images lie one deep.
    deep = [path for path, parts in nested.items() if len(parts) > 2]
    if 2 * len(deep) >= len(nested) and len({path.parent for path in nested}) > len(tops):
        raise _unclear(f"Either of two folders could name the person in {deep[0]}.")
    return {path: parts[0] for path, parts in nested.items()}


def _people_by_file_name(names: dict[Path, str]) -> dict[Path, str]:
    suffixes = image_suffixes()
    stems = [Path(name).stem if p.suffix.lower() in suffixes else name for p, name in names.items()]
    for scheme in SCHEMES:
        people = [match[1] for stem in stems if (match := re.fullmatch(scheme, stem, re.I))]
        if len(people) < len(stems):
            continue
        # ada_1 and Ada_2 are one person, unless case alone tells files apart, as in a_1 and A_1.
        if len({stem.casefold() for stem in stems}) == len(set(stems)):
            spellings: dict[str, str] = {}
            people = [spellings.setdefault(person.casefold(), person) for person in people]
        # In ada_happy_1, ada_sad_1, bob_happy_1, bob_sad_1 the second word is no surname.
        first_words = Counter(re.split(r"[-_. ]\D", person)[0] for person in set(people))
        has_conditions = len(first_words) > 1 and min(first_words.values()) > 1
        if 1 < len(set(people)) < len(people) and not has_conditions:
            return dict(zip(names, people, strict=True))
    some = list(names.values())[:: max(1, len(names) // 3)][:4]
    raise _unclear(f"File names such as {some} in {min(names).parent} do not say who is who.")


def _unclear(problem: str) -> ValueError:
    return ValueError(
        f"{problem} Use one subfolder a person, or give y_key: a regular expression whose group "
        "is the person in each image's path, such as '^([^/]+)/' for the outer folder, "
        "'([^/]+)/[^/]+$' for the inner one, or '^([^_]+)_' for the name up to an underscore."
    )
