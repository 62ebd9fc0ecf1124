import numpy as np
import pytest
from PIL import Image

from jsrdr.datasets import load_dataset, load_images, make_faces


@pytest.mark.parametrize(
    ("names", "people"),
    [
        ("s1/1.pgm s1/2.PGM s1/10.png s2/1 s10/1.bmp", "s1 s1 s1 s2 s10"),
        ("al/1.png Bo/1.png cy/1.png", "al Bo cy"),
        ("set/test/s1_2.png set/train/s1_1.png set/train/s2_1.png", "s1 s1 s2"),
        ("Zoe\u0308/1.png 李/1.png", "Zo\u00eb 李"),
    ],
)
def test_people_are_read_from_paths_in_natural_order(folder, names, people):
    data = load_dataset(folder(*names.split()))
    assert data.y.tolist() == people.split()
    assert data.X[:, 0].tolist() == list(range(len(data.y)))
    assert (data.image_shape, data.name) == ((6, 4), "photos")


def test_the_summary_shows_who_was_found(folder):
    assert repr(load_dataset(folder("al/1.png", "bo/1.png"))).endswith("2 classes: 'al', 'bo'>")
    many = load_dataset(folder(*(f"s{person}/1.png" for person in range(1, 11))))
    assert repr(many).endswith("12 classes: 'al', 'bo', 's1', ..., 's10'>")


def test_y_key_picks_the_person(folder):
    root = folder("men/al/x_1.png", "men/bo/y_1.png", "women/cy/x_2.png")
    for pattern, people in [("^([^/]+)/", "men men women"), ("([^/]+)/[^/]+$", "al bo cy")]:
        assert load_dataset(root, y_key=pattern).y.tolist() == people.split()
    with pytest.raises(ValueError, match=r"no person in 'men/bo/y_1\.png'"):
        load_dataset(root, y_key=r"x_(\d)")
    with pytest.raises(ValueError, match="not a regular expression"):
        load_dataset(root, y_key="(")


def test_clutter_is_ignored(folder):
    aside = "a/._1.png __MACOSX/a/1.png .git/1.png a/2.pgm.bad a/a_Ambient.pgm a/1.png~ a/1.png.bak"
    root = folder("a/1.png", "b/1.png", *aside.split())
    for name in ("README", "a/Thumbs.db", "a/.DS_Store", "a/a.info", "b/notes.pdf", "b/1.txt"):
        (root / name).write_text("BMI and age of each person are listed in the paper.\n")
    (root / "empty").mkdir()
    (root / "a/loop").symlink_to(root)
    assert load_dataset(root).X[:, 0].tolist() == [0, 1]


def test_a_picture_beside_the_people_is_left_out_aloud(folder):
    with pytest.warns(UserWarning, match=r"montage\.png"):
        assert len(load_dataset(folder("a/1.png", "b/1.png", "montage.png")).y) == 2


def test_linked_folders_are_followed(folder, tmp_path):
    root = folder("a/1.png", "b/1.png")
    (root / "b").rename(tmp_path / "elsewhere")
    (root / "b").symlink_to(tmp_path / "elsewhere")
    assert load_dataset(root).y.tolist() == ["a", "b"]


@pytest.mark.parametrize("name", ["b/2.png", "b/2.jpg", "b/2.pgm", "b/2.bmp", "b/subject2.sad"])
@pytest.mark.parametrize("damage", ["emptied", "cut", "link broken"])
def test_a_damaged_image_is_named(folder, name, damage):
    root = folder("a/subject1.sad", "b/1.png", name)
    content = (root / name).read_bytes()
    (root / name).unlink()
    if damage == "link broken":
        (root / name).symlink_to(root / "gone")
    else:
        (root / name).write_bytes(content[:-16] if damage == "cut" else b"")
    with pytest.raises(ValueError, match=f"{name[2:]}. It is damaged"):
        load_dataset(root)


def test_pictures_that_cannot_be_read_are_not_passed_over(folder):
    root = folder("a/1.png", "b/1.png")
    (root / "b/2.eps").write_text("%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 4 6\n")
    with pytest.raises(ValueError, match=r"2\.eps. Convert"):
        load_dataset(root)


def test_raw_files_get_advice_until_they_are_converted(folder):
    root = folder("dbf1/m-001-1.png", "dbf1/m-002-1.png")
    (root / "dbf1/m-001-1.raw").touch()
    assert load_dataset(root).y.tolist() == ["m-001", "m-002"]
    (root / "dbf1/m-003-1.raw").touch()
    with pytest.raises(ValueError, match=r"m-003-1\.raw.*768x576"):
        load_dataset(root)


def test_mixed_sizes_need_size(folder):
    root = folder("a/1.png", "b/1.png")
    Image.new("L", (9, 8), 7).save(root / "b/2.png")
    with pytest.raises(ValueError, match=r"\(6, 4\).*2\.png is \(8, 9\).*size="):
        load_dataset(root)
    data = load_dataset(root, size=(3, 2))
    assert data.image_shape == (3, 2)
    assert data.X.tolist() == [[0] * 6, [1] * 6, [7] * 6]


@pytest.fixture
def photos(tmp_path):
    """Save two photos each of two people, and return their pictures by path."""
    faces = make_faces(2, 2, (60, 64)).X.reshape(4, 60, 64).astype(np.uint8)
    paths = [tmp_path / name for name in ("al/x.pgm", "al/y.pgm", "bo/x.pgm", "bo/y.pgm")]
    pictures = dict(zip(paths, map(Image.fromarray, faces), strict=True))
    for path, picture in pictures.items():
        path.parent.mkdir(exist_ok=True)
        picture.save(path)
    return pictures


SHRINKERS = {
    "mean": lambda picture, factor: picture.reduce(factor),
    "darker": lambda picture, factor: picture.reduce(factor).point(lambda level: 0.9 * level),
    "lanczos": lambda picture, factor: picture.resize((64 // factor, 60 // factor), Image.LANCZOS),
    "skipping": lambda picture, factor: Image.fromarray(np.array(picture)[::factor, ::factor]),
}


@pytest.mark.parametrize(
    ("way", "name", "y_key"),
    [(way, "{stem}_{factor}.pgm", None) for way in SHRINKERS]
    + [("mean", "{factor}{number}.png", None), ("mean", "by{factor}/{stem}.png", "^([^/]+)/")],
)
def test_a_photo_kept_at_three_sizes_loads_once(photos, tmp_path, way, name, y_key):
    for number, (path, picture) in enumerate(photos.items()):
        for factor in (2, 4):
            copy = path.parent / name.format(stem=path.stem, factor=factor, number=number)
            copy.parent.mkdir(exist_ok=True)
            SHRINKERS[way](picture, factor).save(copy)
    with pytest.warns(UserWarning, match="Left out 8 smaller copies"):
        data = load_dataset(tmp_path, size=(12, 12), y_key=y_key)
    assert data.y.tolist() == ["al", "al", "bo", "bo"]
    assert np.array_equal(data.X, load_images(photos, (12, 12)))


def test_a_smaller_frame_of_the_same_sitting_is_never_dropped(photos, tmp_path):
    first = (tmp_path / "al/x.pgm").rename(tmp_path / "al/frame_1.pgm")
    noisy = np.array(Image.open(first)) + np.random.default_rng(0).normal(0, 3, (60, 64))
    second = tmp_path / "al/frame_2.pgm"
    Image.fromarray(noisy.clip(0, 255).astype(np.uint8)).reduce(2).save(second)
    assert len(load_dataset(tmp_path, size=(12, 12)).y) == 5
    second.rename(tmp_path / "al/frame_1_2.pgm")
    with pytest.raises(ValueError, match=r"frame_1_2\.pgm may be a smaller copy.*y_key"):
        load_dataset(tmp_path, size=(12, 12))
    assert len(load_dataset(tmp_path, size=(12, 12), y_key="([^/]+)/[^/]+$").y) == 5


def test_a_folder_without_images_says_what_it_holds(tmp_path):
    (tmp_path / "faces.mat").touch()
    with pytest.raises(ValueError, match=r"no images.*faces\.mat"):
        load_dataset(tmp_path)


def test_arguments_for_files_are_not_ignored(folder):
    with pytest.raises(ValueError, match=r"image_shape.*size resizes"):
        load_dataset(folder("a/1.png", "b/1.png"), image_shape=(3, 2))
