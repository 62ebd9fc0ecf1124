import pytest
from PIL import Image

from jsrdr.datasets import load_dataset


@pytest.mark.parametrize(
    ("names", "people"),
    [
        ("s1/1.pgm s1/2.PGM s1/10.png s2/1 s10/1.bmp", "s1 s1 s1 s2 s10"),
        ("al/1.png Bo/1.png cy/1.png", "al Bo cy"),
        ("zip/set/a/1.png zip/set/a/2.png zip/set/b/1.png", "a a b"),
        ("test/a/1.png test/b/1.png train/a/1.png train/b/1.png", "a b a b"),
        ("test/a_1.png test/b_1.png train/a_1.png", "a b a"),
        ("a/1.png a/2.png a/old/1.png b/1.png", "a a a b"),
        ("a/img/1.png a/img/2.png b/img/1.png", "a a b"),
        ("m-001-01.bmp M-001-02.bmp m-002-01.bmp w-001-01.bmp", "m-001 m-001 m-002 w-001"),
        ("AR001-1.tif AR001-2.tif AR001-10.tif AR002-1.tif", "AR001 AR001 AR001 AR002"),
        ("subject01.glasses.gif subject01.happy subject02.sad", "subject01 subject01 subject02"),
        (
            "yaleB01_P00A+000E+00.pgm yaleB01_P00A-005E.pgm yaleB02_P0.pgm",
            "yaleB01 yaleB01 yaleB02",
        ),
        ("set/s1_1.png set/s1_2.png set/s11_1.png", "s1 s1 s11"),
        ("obj1__0.png obj1__1.png obj2__0.png", "obj1 obj1 obj2"),
        ("1-01.png 1-02.png 2-01.png", "1 1 2"),
        ("User.1.1.png User.1.2.png User.2.1.png", "User.1 User.1 User.2"),
        ("person_a_1.png person_a_2.png person_b_1.png", "person_a person_a person_b"),
        ("Al_Ek_01.png Al_Ek_02.png Al_Wu_01.png Bo_Li_01.png", "Al_Ek Al_Ek Al_Wu Bo_Li"),
        ("al(2).png al.png bo1.png bo2.png", "al al bo bo"),
        ("al_1.png Al_2.png bo_1.png", "al al bo"),
        ("A_1.bmp a_1.png a_2.png", "A a a"),
        ("al_happy.png al_sad.png bo_sad.png", "al al bo"),
        ("Zoe\u0308/1.png 李/1.png", "Zo\u00eb 李"),
    ],
)
def test_people_are_read_from_paths_in_natural_order(folder, names, people):
    data = load_dataset(folder(*names.split()))
    assert data.y.tolist() == people.split()
    assert data.X[:, 0].tolist() == list(range(len(data.y)))
    assert (data.image_shape, data.name) == ((6, 4), "photos")


@pytest.mark.parametrize(
    "names",
    [
        "1.png 2.png 3.png",
        "IMG_0001.png IMG_0002.png",
        "20240101_1200.png 20240101_1201.png 20240102_1200.png",
        "1_al.png 1_bo.png 2_al.png 2_bo.png",
        "img1_s1.png img1_s2.png img2_s1.png",
        "al_1_left.png al_1_right.png bo_1_left.png",
        "al_happy_1.png al_happy_2.png al_sad_1.png bo_happy_1.png bo_sad_1.png",
        "Al_Ek.png Bo_Li.png",
        "men/al/1.png men/bo/1.png women/cy/1.png",
        "al_1.png al_2.png bo_1.png thumbnails/al_1.png",
    ],
)
def test_unclear_layouts_ask_for_y_key(folder, names):
    with pytest.raises(ValueError, match="y_key"):
        load_dataset(folder(*names.split()))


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


def test_mixed_sizes_need_size(folder):
    root = folder("a/1.png", "b/1.png")
    Image.new("L", (9, 8), 7).save(root / "b/2.png")
    with pytest.raises(ValueError, match=r"\(6, 4\).*2\.png is \(8, 9\).*size="):
        load_dataset(root)
    data = load_dataset(root, size=(3, 2))
    assert data.image_shape == (3, 2)
    assert data.X.tolist() == [[0] * 6, [1] * 6, [7] * 6]


def test_a_folder_without_images_says_what_it_holds(tmp_path):
    (tmp_path / "faces.mat").touch()
    with pytest.raises(ValueError, match=r"no images.*faces\.mat"):
        load_dataset(tmp_path)


def test_arguments_for_files_are_not_ignored(folder):
    with pytest.raises(ValueError, match=r"image_shape.*size resizes"):
        load_dataset(folder("a/1.png", "b/1.png"), image_shape=(3, 2))
