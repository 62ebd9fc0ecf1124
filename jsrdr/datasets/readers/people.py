"""Tell from the images' paths who is in each, or stop and ask.

Either the folders or the file names say who is who. A reading is taken only if nothing in the paths
speaks against it.
"""

import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from pathlib import PurePosixPath as ImagePath  # below the loaded folder, the same on every system

from jsrdr.datasets.readers.images import image_suffixes

# Words for a part of a set, an occasion, a version or a condition, which therefore name nobody.
GENERIC_WORDS = (
    r"train|training|test|testing|valid|validation|gallery|probe|query|set|data|database|db|dbf",
    r"day|week|session|take|batch|part|fold|group|camera|cam(?= \d)|new|old|folder|men|women|male",
    r"female|raw|original|copy|backup|edited|crop|cropped|aligned|resized|processed|augmented",
    r"flipped|gr[ae]y|colou?r|thumb|thumbnail|faces|img|image|photo|pic|picture|frame|shot|screen",
    r"dscn?|download|untitled|jpe?g|png|pgm|pose|front|frontal|profile|side|left|right|up|down",
    r"center|light|dark|indoor|outdoor|normal|neutral|happy|sad|angry|smile|smiling|sleepy|wink",
    r"surprised|glasses|sunglasses|scarf|mask|masked|clean|occluded|no|with|without",
)
# Such words, run together or not, with the numbers or letters that count them: "trainset 2 b".
GENERIC = re.compile(rf"\b(?:(?:{'|'.join(GENERIC_WORDS)})s?)+(?: (?:\d+|[a-z]))*\b")
# One of these may be somebody's code. A set that has nothing else is sorted by date or by sex.
DATE_OR_SEX = re.compile(r"(19|20)\d\d([01]\d[0-3]\d)?( .*)?|\d\d? \d\d? \d{4}.*|[mfw]")
SPLIT = re.compile(
    r"\d* ?(train(ing)?|test(ing)?|val(id|idation)?|gallery|probe|query)"
    r" ?(set|data|data ?set|data ?base|db|images|faces)?"
)
CAMERA_NAME = re.compile(r"[A-Z_]{3}[A-Z_\d]\d{4}.*|P\d{7}.*")  # DSC_0001, GOPR0001, P1010001
# What a copy adds to its original's name: "Copy of 1", "ada - Copy", "1_small", "IMG_1 (1)".
COPY_MARK = re.compile(r"^copy of |[-_ (]+(copy|edited)\b.*|(?<=\d)[-_ ]+(\(\d+\)|[^\W\d]+)$")

# Schemes of file names. The first group is the person.
AR = re.compile(r"([mwf]-\d+)-\d+", re.IGNORECASE)  # m-001-01, F-01-01
CODE = re.compile(  # AR001-1, subject01.happy, yaleB01_P00A, person_01_happy
    r"((?:person|subject|user|class|id|s|p)[-_. ](?:\d+|[a-z])|[^\W\d_]+\d+)[-_. ].+", re.IGNORECASE
)
NUMBER = re.compile(r"(\d{1,5})[-_. ]\d+")  # 07_01
NAME = re.compile(r"(\D+?)(?:[-_. (]*\d+\)?)?")  # Ada_King_0001, ada (2), ada3
NAME_AND_CONDITION = re.compile(r"([^\W\d_]+)[-_. ]([^\W\d_]+)")  # ada_happy
SCHEMES = (CODE, NUMBER, NAME, NAME_AND_CONDITION)

People = dict[ImagePath, str]


def people_by_pattern(paths: list[ImagePath], pattern: str) -> People:
    """Take each person from the user's regular expression."""
    try:
        regex = re.compile(pattern)
    except re.error as error:
        raise ValueError(f"y_key={pattern!r} is not a regular expression: {error}.") from error
    people = {}
    for path in paths:
        match = regex.search(str(path))
        if match is None or not (person := match[min(regex.groups, 1)]):
            raise ValueError(f"y_key={pattern!r} finds no person in '{path}'.")
        people[path] = person
    return people


def people_by_layout(paths: list[ImagePath]) -> People:
    """Take each person from the folders or the file names. Stray pictures are left out."""
    suffixes = image_suffixes()
    stems = {path: path.stem if path.suffix.lower() in suffixes else path.name for path in paths}
    if all(map(AR.fullmatch, stems.values())):  # AR's folders are discs or sexes, never people
        _refuse_copies(stems)
        people = {path: stem.rpartition("-")[0] for path, stem in stems.items()}
    else:
        for siblings in _grouped((path.parent, path) for path in paths).values():
            _refuse_copies({path: stems[path] for path in siblings})
        people = _people_below(stems, depth=0)
    spellings: dict[tuple, str] = {}
    first_spelling = {
        person: spellings.setdefault(_identity(person), person)
        for person in dict.fromkeys(people.values())
    }
    return {path: first_spelling[person] for path, person in people.items()}


def _people_below(stems: dict[ImagePath, str], depth: int) -> People:
    """Read the paths, past their first `depth` folders: wrappers, and splits such as train/."""
    folders = {path: path.parts[depth] for path in stems if len(path.parts) > depth + 1}
    if not folders:
        return _people_by_file_name(stems)
    names = set(folders.values())
    if loose := [path for path in stems if path not in folders]:
        are_named = any(set(_words(name)) <= set(_words(stems[p])) for p in loose for name in names)
        if len(loose) >= len(names) or are_named:
            raise _unclear(f"Images lie both beside folders ({loose[0]}) and in them.")
        shown = ", ".join(map(str, loose))
        warnings.warn(f"Left out, being in no person's folder: {shown}", stacklevel=2)
        stems = {path: stems[path] for path in folders}
    if len(names) == 1 or all(map(_is_split, names)):
        return _people_below(stems, depth + 1)
    _check_folders(folders, depth)
    _check_file_names_agree(folders, stems)
    return folders


def _check_folders(folders: People, depth: int) -> None:
    """Stop unless each of the folders at this depth could be one person's, and their only one."""
    names = set(folders.values())
    if generic := _naming_nobody(names):
        raise _unclear(f"Folders such as {generic[:3]} do not seem to be people.")
    places = sorted({path.parent.parts for path in folders})
    seen_inside: dict[tuple, tuple] = {}
    for place in places:
        inside = tuple(part for part in place[depth + 1 :] if not _is_split(part))
        if seen_inside.setdefault(place[: depth + 1], inside) != inside:
            raise _unclear(
                f"The images in {'/'.join(place)} could be another person's than those elsewhere "
                f"in {place[depth]}, or more of the same, or copies (if so, move them out)."
            )
    for siblings in _grouped((place[:depth], place[depth]) for place in places).values():
        if alike := _alike(set(siblings)):
            raise _unclear(f"The folders {alike} could be one person or several.")
    if alike := _alike({_identity(name): name for name in sorted(names)}.values()):
        raise _unclear(f"The folders {alike} could be one person or several.")


def _check_file_names_agree(folders: People, stems: dict[ImagePath, str]) -> None:
    """Stop if the file names tell of several people within one folder."""
    if 2 * sum(name.casefold() in stems[p].casefold() for p, name in folders.items()) > len(stems):
        return  # the files are named after their folders
    for scheme in SCHEMES:
        if scheme is NUMBER and len(set(stems.values())) < len(stems):
            continue  # such numbers start again in each folder, so they count shots
        found = {p: name for p, name in _read(scheme, stems).items() if not _is_letter(name)}
        counts = Counter(found.values())
        recurring = {name for name, count in counts.items() if count > 1}
        if 2 * len(found) <= len(stems) or 2 * len(recurring) <= len(counts):
            continue
        for folder, names in _grouped((folders[p], name) for p, name in found.items()).items():
            if len(several := sorted(set(names))) > 1 and not _naming_nobody(counts):
                raise _unclear(
                    f"The people could be the folders, such as {folder!r}, "
                    f"or the names of the files in them, such as {several[:3]}."
                )


def _people_by_file_name(stems: dict[ImagePath, str]) -> People:
    """Use the first scheme that fits every name and gives plausible people."""
    for scheme in SCHEMES:
        people = _read(scheme, stems)
        names = {_identity(name): name for name in set(people.values())}.values()
        if len(people) < len(stems) or not 1 < len(names) < len(people):
            continue
        if _naming_nobody(names) or _alike(names):
            continue
        if scheme is CODE and _codes_may_count_shots(names):
            continue
        if scheme is NAME and _names_may_hold_conditions(names):
            continue
        if scheme is NAME_AND_CONDITION and _conditions_may_be_surnames(stems.values()):
            continue
        return people
    some = [str(path) for path in stems][:: max(1, len(stems) // 3)][:4]
    raise _unclear(f"File names such as {some} do not say who is who.")


def _codes_may_count_shots(codes: Collection[str]) -> bool:
    """s1 and s2 are two people, and so are m1 and f1. But ada1, ada2 and bob1 may not be three."""
    prefixes = {re.split(r"[-_. \d]", code.casefold())[0] for code in codes}
    return len(prefixes) > 1 and not all(map(_is_letter, prefixes))


def _names_may_hold_conditions(names: Collection[str]) -> bool:
    """Ada_King and Ada_Byron are two people. But ada_beach may be ada, or ada_party."""
    words = {name: tuple(_words(name)) for name in names}
    whole_names = set(words.values())
    first_words = Counter(parts[:1] for parts in whole_names)
    extends_another = any(
        parts[:length] in whole_names for parts in whole_names for length in range(1, len(parts))
    )
    has_no_capital_surname = any(
        first_words[parts[:1]] > 1 and name[1:] == name[1:].lower() for name, parts in words.items()
    )
    all_share_a_first_word = len(first_words) > 1 and min(first_words.values()) > 1
    return extends_another or has_no_capital_surname or all_share_a_first_word


def _conditions_may_be_surnames(stems: Iterable[str]) -> bool:
    """The second word in ada_happy is a condition if it is a usual one, or if everyone has it."""
    pairs = {tuple(re.split(r"[-_. ]", stem.casefold())) for stem in stems}
    n_people = len({person for person, _ in pairs})
    counts = Counter(condition for _, condition in pairs)
    return any(count < n_people and not _is_generic(word) for word, count in counts.items())


def _refuse_copies(stems: dict[ImagePath, str]) -> None:
    """Stop at a file that is named as a copy of another: in a test set it would lift the score."""
    first = {stem.casefold(): path for path, stem in reversed(stems.items())}
    for path, stem in stems.items():
        original = first.get(COPY_MARK.sub("", stem.casefold()), first[stem.casefold()])
        if original != path:
            raise _unclear(f"{path} seems to be a copy of {original}: if so, move one of them out.")


def _read(scheme: re.Pattern[str], stems: dict[ImagePath, str]) -> People:
    """Return the person in each file name that fits a scheme and is not a camera's or generic."""
    return {
        path: match[1]
        for path, stem in stems.items()
        if (match := scheme.fullmatch(stem))
        and not CAMERA_NAME.fullmatch(stem)
        and not _is_generic(match[1])
    }


def _words(name: str) -> list[str]:
    """Split "TrainSet_2b" into train, set, 2 and b."""
    return re.findall(r"\d+|[^-_. ()\d]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def _identity(name: str) -> tuple:
    """Return what all spellings of a name share: Ada_King and adaking, or s01 and S1."""
    pieces = re.split(r"(\d+)", name.casefold())
    return tuple(int(p) if p.isdecimal() else re.sub(r"[-_. ]", "", p) for p in pieces)


def _specific_part(name: str) -> str:
    """Return a name's words without the generic ones: "ada" for "Ada - Copy (2)" or "ada_day1"."""
    return GENERIC.sub("", " ".join(_words(re.sub(r"\(\d+\)$", "", name)))).strip()


def _is_generic(name: str) -> bool:
    text = " ".join(_words(name))
    return bool(GENERIC.search(text)) and not any(map(str.isalpha, GENERIC.sub("", text)))


def _is_split(name: str) -> bool:
    return bool(SPLIT.fullmatch(" ".join(_words(name))))


def _is_letter(name: str) -> bool:
    return len(name) == 1 and name.isascii() and name.isalpha()


def _naming_nobody(names: Collection[str]) -> list[str]:
    if all(DATE_OR_SEX.fullmatch(" ".join(_words(name))) for name in names):
        return sorted(names)
    return sorted(filter(_is_generic, names))


def _alike(names: Iterable[str]) -> list[str]:
    """Return some names that differ only in spelling or in generic words, if there are any."""
    groups = _grouped((_identity(_specific_part(name)), name) for name in sorted(names))
    return next((group for group in groups.values() if len(group) > 1), [])


def _grouped(pairs: Iterable[tuple]) -> dict:
    """Map each first item to the list of its second items."""
    groups = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return groups


def _unclear(problem: str) -> ValueError:
    return ValueError(
        f"{problem} Use one subfolder a person, or give y_key: a regular expression whose group is "
        "the person in each image's path, such as '^([^/]+)/' for the outer folder, "
        "'([^/]+)/[^/]+$' for the inner one, '([^/_]+)_[^/]*$' for the file's name up to an "
        "underscore, or '([^/]+)[.][^/]+$' for all of it."
    )
