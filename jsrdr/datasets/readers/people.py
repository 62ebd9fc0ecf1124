"""Tell from the images' paths who is in each, or stop and ask.

Either the folders or the file names say who is who. A reading is taken only if nothing in the paths
speaks against it.
"""

import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from difflib import get_close_matches
from pathlib import PurePosixPath as ImagePath  # below the loaded folder, the same on every system
from unicodedata import normalize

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
# Too loose to read people by, but enough to doubt the folders: 0001_01_left, 001_happy.
LONG_NUMBER = re.compile(r"(\d{3,5})[-_. ].+")
# The share of letters in common from which two names may be one: Jon and John, Søren and Soren.
CLOSE_SPELLING = 0.8

People = dict[ImagePath, str]


def people_by_pattern(paths: list[ImagePath], pattern: str) -> People:
    """Take each person from the user's regular expression."""
    try:
        regex = re.compile(pattern)
    except re.error as error:
        raise ValueError(f"y_key={pattern!r} is not a regular expression: {error}.") from error
    group = 1 if regex.groups else 0  # with no group, the whole match
    people = {}
    for path in paths:
        match = regex.search(str(path))
        if match is None or not (person := match[group]):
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
        for siblings in _grouped((path.parts[:-1], path) for path in paths).values():
            _refuse_copies({path: stems[path] for path in siblings})
        people = _people_below(stems, depth=0)
    return _join_spellings(people)


def _join_spellings(people: People) -> People:
    """Give each person their first spelling, or stop if two spellings may or may not be one."""
    first: dict[tuple, str] = {}
    spelling: dict[str, str] = {}
    splits = defaultdict(set)  # those that each person is in, such as train/ and test/
    for name, folder in dict.fromkeys((name, path.parts[:-1]) for path, name in people.items()):
        spelling[name] = first.setdefault(_identity(name), name)
        splits[spelling[name]].add(tuple(filter(_is_split, folder)))

    # Accents tell Hùng from Hưng. Only a name that has none may have lost them.
    for plain, names in _grouped((_identity(_unaccented(name)), name) for name in splits).items():
        if len(names) > 1 and plain in first:
            if len(names) > 2 or splits[names[0]] & splits[names[1]]:
                raise _one_or_several(names)
            splits[names[0]] |= splits.pop(names[1])
            spelling = {old: names[0] if new in names else new for old, new in spelling.items()}

    # Where the splits share their people, one who is missing from a split may be misspelt there.
    n_shared = sum(len(own) > 1 for own in splits.values())
    if n_shared >= len(splits) / 3:
        unnumbered = [name for name in splits if not re.search(r"\d", name)]
        for name in unnumbered:
            apart = [other for other in unnumbered if splits[name].isdisjoint(splits[other])]
            if close := get_close_matches(name, apart, cutoff=CLOSE_SPELLING):
                raise _one_or_several([name, *close])
    return {path: spelling[name] for path, name in people.items()}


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
    places = sorted({path.parts[:-1] for path in folders})
    seen_inside: dict[tuple, tuple] = {}
    for place in places:
        inside = tuple(part for part in place[depth + 1 :] if not _is_split(part))
        if seen_inside.setdefault(place[: depth + 1], inside) != inside:
            raise _unclear(
                f"The images in {'/'.join(place)} could be another person's than those elsewhere "
                f"in {place[depth]}, or more of the same, or copies (if so, move them out)."
            )
    siblings = _grouped((place[:depth], place[depth]) for place in places).values()
    one_spelling_each = {_identity(name): name for name in sorted(names)}.values()
    for group in dict.fromkeys(map(frozenset, [*siblings, one_spelling_each])):
        if alike := _alike(group) or _crossed(group):
            raise _one_or_several(alike)


def _check_file_names_agree(folders: People, stems: dict[ImagePath, str]) -> None:
    """Stop if the file names tell of several people within one folder."""
    schemes: tuple = (*SCHEMES, LONG_NUMBER)
    n_named = sum(name.casefold() in stems[p].casefold() for p, name in folders.items())
    if are_named := 2 * n_named > len(stems):
        # After their folders, as Ada_happy is. But so is NIR_0001_01: see what number is left.
        stems = {p: stems[p].casefold().split(name.casefold())[-1] for p, name in folders.items()}
        stems, schemes = {p: stem.lstrip("-_. ") for p, stem in stems.items()}, (LONG_NUMBER,)
    names_repeat = are_named or len(set(stems.values())) < len(stems)
    for scheme in schemes:
        found = {p: name for p, name in _read(scheme, stems).items() if not _is_letter(name)}
        counts = Counter(found.values())
        recurring = {name for name, count in counts.items() if count > 1}
        if 2 * len(found) <= len(stems) or 2 * len(recurring) <= len(counts):
            continue
        numbers_restart = names_repeat and scheme in (NUMBER, LONG_NUMBER)
        if numbers_restart and _numbers_count_shots(found, folders, are_named):
            continue
        for folder, names in _grouped((folders[p], name) for p, name in found.items()).items():
            if len(several := sorted(set(names))) > 1 and not _naming_nobody(counts):
                raise _unclear(
                    f"The people could be the folders, such as {folder!r}, "
                    f"or the names of the files in them, such as {several[:3]}."
                )


def _numbers_count_shots(numbers: People, folders: People, are_named: bool) -> bool:
    """n02/0001_01 is a shot of n02. But VIS/0001_01 and NIR/0001_01 may both be of 0001."""
    names = set(folders.values())
    if len(names) > len(set(numbers.values())):  # a set has more people than occasions
        return True
    are_a_series = len({re.sub(r"\d+", "0", name) for name in names}) == 1
    n_in_folders = len({(folders[path], number) for path, number in numbers.items()})
    return (are_a_series or are_named) and 2 * n_in_folders > len(numbers)  # one file a number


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
        unmarked = COPY_MARK.sub("", stem.casefold())
        original = first.get(unmarked) or first[stem.casefold()]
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


def _unaccented(name: str) -> str:
    return normalize("NFC", re.sub(r"[\u0300-\u036f]", "", normalize("NFD", name)))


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


def _alike(names: Collection[str]) -> list[str]:
    """Return some names that differ only in spelling or in generic words, if there are any."""
    groups = _grouped((_identity(_specific_part(name)), name) for name in sorted(names))
    alike = (group for group in groups.values() if len(group) > 1)
    return next((group for group in alike if not _differ_in_surname(group, names)), [])


def _differ_in_surname(group: list[str], names: Collection[str]) -> bool:
    """John_Weeks and John_Downs do, beside Mary_Smith. Ada_Happy and Ada_Sad do not, beside Bo.

    The word is a surname if most other names have as many words, none of them generic.
    """
    words = [_words(name) for name in group]
    if len(set(map(_identity, group))) < len(group) or len(set(map(len, words))) > 1:
        return False
    if any(word.isdecimal() or _is_split(word) for name in words for word in name):
        return False
    others = [name for name in names if name not in group]
    n_as_long = sum(len(_specific_part(name).split()) >= len(words[0]) for name in others)
    return 2 * n_as_long >= len(others)


def _crossed(names: Collection[str]) -> list[str]:
    """Return the names if every beginning has every ending: al, al_beach, bo and bo_beach."""
    words = [_words(name) for name in names]
    if any(word.isdecimal() or _is_letter(word) for name in words for word in name[1:]):
        return []  # codes, such as m_01 and w_01
    for cut in (1, 2):
        pairs = {(tuple(name[:cut]), tuple(name[cut:])) for name in words}
        beginnings, endings = map(set, zip(*pairs, strict=True))
        if min(len(beginnings), len(endings)) > 1 and len(pairs) == len(beginnings) * len(endings):
            return sorted(names)
    return []


def _grouped(pairs: Iterable[tuple]) -> dict:
    """Map each first item to the list of its second items."""
    groups = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return groups


def _one_or_several(names: list[str]) -> ValueError:
    return _unclear(f"{names[:4]} could be one person (if so, spell them alike) or several.")


def _unclear(problem: str) -> ValueError:
    return ValueError(
        f"{problem} Use one subfolder a person, or give y_key: a regular expression whose group is "
        "the person in each image's path, such as '^([^/]+)/' for the outer folder, "
        "'([^/]+)/[^/]+$' for the inner one, '([^/_]+)_[^/]*$' for the file's name up to an "
        "underscore, or '([^/]+)[.][^/]+$' for all of it."
    )
