"""Each layout gives the right people, or stops. None needs a file."""

import re
from pathlib import PurePosixPath

import pytest

from jsrdr.datasets.readers.people import people_by_layout, people_by_pattern


def paths(names):
    """Split at spaces, except those written as %."""
    return [PurePosixPath(name.replace("%", " ")) for name in names.split()]


@pytest.mark.parametrize(
    ("names", "people"),
    [
        # One folder a person, whatever the files are called
        ("zip/set/a/1.png zip/set/a/2.png zip/set/b/1.png", "a a b"),
        ("a/img/1.png a/img/2.png b/img/1.png", "a a b"),
        ("al/IMG_0001.JPG al/DSC_0001.JPG bo/IMG_0002.JPG bo/DSC_0002.JPG", "al al bo bo"),
        ("al/2024_01.jpg al/2023_01.jpg bo/2024_02.jpg bo/2023_02.jpg", "al al bo bo"),
        ("al/happy_1.png al/sad_1.png bo/happy_1.png bo/sad_1.png", "al al bo bo"),
        ("al/pose1_a.png al/pose2_a.png bo/pose1_a.png bo/pose2_a.png", "al al bo bo"),
        ("al/a.png al/b.png bo/a.png bo/b.png", "al al bo bo"),
        ("al/beach.png al/party.png bo/party.png bo/office.png", "al al bo bo"),
        ("al/1_left.png al/1_right.png bo/1_left.png bo/1_right.png", "al al bo bo"),
        ("n02/0001_01.jpg n02/0002_01.jpg n03/0001_01.jpg n03/0002_01.jpg", "n02 n02 n03 n03"),
        ("Al_Ek/Al_Ek_0001.jpg Al_Ek_Wu/Al_Ek_Wu_0001.jpg", "Al_Ek Al_Ek_Wu"),
        ("Doris_Day/1.png cam/1.png val/1.png seth/1.png", "Doris_Day cam val seth"),
        ("1999/1.png 2000/1.png 2100/1.png", "1999 2000 2100"),
        ("1_11/1.png 11_1/1.png f/1.png m/1.png", "1_11 11_1 f m"),
        ("John_Weeks/1.png John_Downs/1.png", "John_Weeks John_Downs"),
        ("Jo_Day/1.png Jo_Light/1.png Al_Ek/1.png Cy/1.png", "Jo_Day Jo_Light Al_Ek Cy"),
        ("Jo_Day_1.png Jo_Day_2.png Jo_Dark_1.png Al_Ek_1.png", "Jo_Day Jo_Day Jo_Dark Al_Ek"),
        ("m_1/1.png m_2/1.png w_1/1.png w_2/1.png", "m_1 m_2 w_1 w_2"),
        ("al/1_1.png al/2_1.png bo/1_1.png bo/2_1.png cy/1_1.png", "al al bo bo cy"),
        ("al/al_0001_0.png al/al_0002_0.png bo/bo_0001_0.png bo/bo_0002_0.png", "al al bo bo"),
        ("Hùng/1.png Hưng/1.png", "Hùng Hưng"),
        ("Jon/1.png John/1.png", "Jon John"),
        # Training and test parts
        ("test/Jose/1.png train/José/1.png train/bo/1.png", "Jose Jose bo"),
        ("test/zoë_2.png train/Zoe_1.png train/bo_1.png train/bo_2.png", "zoë zoë bo bo"),
        ("test/Jon/1.png test/al/1.png train/John/1.png train/bo/1.png", "Jon al John bo"),
        (
            "test/al/1.png test/user12/1.png train/al/1.png train/user13/1.png",
            "al user12 al user13",
        ),
        ("test/a/1.png test/b/1.png train/a/1.png train/b/1.png", "a b a b"),
        ("test/a_1.png test/b_1.png train/a_1.png", "a b a"),
        ("TestDatabase/s1_2.png TrainDatabase/s1_1.png TrainDatabase/s2_1.png", "s1 s1 s2"),
        ("Test%Images/al/1.png training_data/al/1.png training_data/bo/1.png", "al al bo"),
        ("al/test/1.png al/train/1.png bo/train/1.png", "al al bo"),
        ("test/Ada/1.png train/ada/1.png train/bo/1.png", "Ada Ada bo"),
        ("test/Al_Ek/1.png train/al%ek/1.png train/bo/1.png", "Al_Ek Al_Ek bo"),
        ("test/s01/1.png train/s1/1.png train/s10/1.png", "s01 s01 s10"),
        # AR
        ("m-001-01.bmp M-001-02.bmp m-002-01.bmp w-001-01.bmp", "m-001 m-001 m-002 w-001"),
        ("F-01-01.png F-01-02.png M-01-01.png", "F-01 F-01 M-01"),
        ("dbf1/m-001-1.png dbf1/m-002-1.png dbfaces8/m-001-14.png", "m-001 m-002 m-001"),
        ("men/M-01-01.png men/M-02-01.png women/F-01-01.png", "M-01 M-02 F-01"),
        ("AR001-1.tif AR001-2.tif AR001-10.tif AR002-1.tif", "AR001 AR001 AR001 AR002"),
        # Other flat folders
        ("subject01.glasses.gif subject01.happy subject02.sad", "subject01 subject01 subject02"),
        ("yaleB01_P00A+000E.pgm yaleB01_P00A-005E.pgm yaleB02_P0.pgm", "yaleB01 yaleB01 yaleB02"),
        ("set/s1_1.png set/s1_2.png set/s11_1.png", "s1 s1 s11"),
        ("f1_1.png m1_1.png m1_2.png", "f1 m1 m1"),
        ("obj1__0.png obj1__1.png obj2__0.png", "obj1 obj1 obj2"),
        ("1-01.png 1-02.png 2-01.png", "1 1 2"),
        ("User.1.1.png User.1.2.png User.2.1.png", "User.1 User.1 User.2"),
        ("person_a_1.png person_a_2.png person_b_1.png", "person_a person_a person_b"),
        ("Al_Ek_01.png Al_Ek_02.png Al_Wu_01.png Bo_Li_01.png", "Al_Ek Al_Ek Al_Wu Bo_Li"),
        ("al_ek_1.png al-ek-2.png bo_li_1.png", "al_ek al_ek bo_li"),
        ("al%(2).png al.png bo1.png bo2.png", "al al bo bo"),
        ("al_1.png Al_2.png bo_1.png", "al al bo"),
        ("al_happy.png al_sad.png bo_sad.png", "al al bo"),
        ("al_cross.png al_glad.png bo_cross.png bo_glad.png", "al al bo bo"),
    ],
)
def test_people_are_read_from_paths(names, people):
    assert list(people_by_layout(paths(names)).values()) == people.split()


@pytest.mark.parametrize(
    "names",
    [
        # Folders that may not be people
        "day1/s1_1.png day1/s2_1.png day2/s1_2.png day2/s2_2.png",
        "day1/1.png day2/1.png",
        "SessionA/1.png SessionB/1.png",
        "raw/s1_1.png raw/s2_1.png cropped/s1_1.png cropped/s2_1.png",
        "summer/al_1.png summer/bo_1.png winter/al_1.png winter/bo_1.png",
        "summer/al.png summer/bo.png winter/al.png winter/bo.png",
        "lab/al_happy.png lab/bo_happy.png home/al_sad.png home/bo_sad.png",
        "lab/07_01.png lab/08_01.png home/07_02.png home/08_02.png home/everyone.png",
        "A/s1_1.png A/s1_2.png A/s2_1.png A/s2_2.png B/s3_1.png B/s3_2.png",
        "2024-01-01/IMG_1.png 2024-01-02/IMG_2.png",
        "TrainDatabase/1.jpg TestDatabase/2.jpg",
        "men/al/1.png men/bo/1.png women/cy/1.png",
        "lab/al/1.png lab/bo/1.png home/al/1.png",
        "al/1.png bo/1.png thumbnails/1.png",
        "al_1.png al_2.png bo_1.png thumbnails/al_1.png",
        "test/al_1.png train/al/1.png train/bo/1.png",
        "VIS/0001_01.png VIS/0002_01.png NIR/0001_01.png NIR/0002_01.png",
        "VIS/001_a_1.png VIS/002_a_1.png NIR/001_a_1.png NIR/002_a_1.png",
        "L1/1_1.png L1/1_2.png L1/2_1.png L1/2_2.png L2/1_1.png L2/1_2.png L2/2_1.png L2/2_2.png",
        " ".join(f"{k}/s1_{k}_00{p}_{n}.png" for k in ("VIS", "NIR") for p in "12" for n in "12"),
        # Two folders that may be one person
        "Al_Happy/1.png Al_Sad/1.png Bo/1.png",
        "al_happy/1.png al_sad/1.png bo_happy/1.png",
        "Al/1.png Al_Glasses/1.png Bo_Li/1.png",
        "al_day1/1.png al_day2/1.png Bo_van_Li/1.png",
        "al_beach/1.png al_party/1.png bo_beach/1.png bo_party/1.png",
        "Al_Ek/1.png Al_Ek_hat/1.png Bo_Li/1.png Bo_Li_hat/1.png",
        "José/1.png Jose/1.png bo/1.png",
        "José_1.png Jose_2.png bo_1.png bo_2.png",
        "test/Hung/1.png train/Hùng/1.png train/Hưng/1.png",
        "test/Soren/1.png test/bo/1.png train/Søren/1.png train/bo/1.png",
        "test/Jon/1.png test/bo/1.png train/John/1.png train/bo/1.png",
        "al/1.png Al/2.png bo/1.png",
        "al/1.png al%-%Copy/1.png bo/1.png",
        "al/1.png al%(2)/1.png bo/1.png",
        "al_train/1.png al_test/1.png bo_train/1.png",
        "train/al/1.png test/al_glasses/1.png train/bo/1.png",
        # Copies
        "al/1.png al/2.png al/edited/1.png bo/1.png",
        "al/1.png al/1%-%Copy.png bo/1.png",
        "al/1.png al/1%-%Kopie.png bo/1.png",
        "al/1.png al/Copy%of%1.png bo/1.png",
        "al/IMG_1.png al/IMG_1%(1).png bo/1.png",
        "al/1.png al/1_flipped.png bo/1.png",
        "al/1.pgm al/1.png bo/1.pgm bo/1.png",
        "al.jpg al%-%Copy.jpg al%(2).jpg bo.jpg",
        "raw/m-001-1.png raw/m-002-1.png cropped/m-001-1.png",
        # File names that may not be people
        "1.png 2.png 3.png",
        "IMG_0001.png IMG_0002.png",
        "IMG_0001.JPG IMG_0002.JPG DSC_0001.JPG",
        "GOPR0001.JPG GOPR0002.JPG DJI_0001.JPG",
        "al_1.png al_2.png bo_1.png image%(1).png",
        "2024-01-01_al.jpg 2024-01-02_bo.jpg 2025-01-01_al.jpg",
        "01-02-2024_al.jpg 01-02-2024_bo.jpg 02-02-2024_al.jpg",
        "2023_01.jpg 2023_02.jpg 2024_01.jpg",
        "20240101_1200.png 20240101_1201.png 20240102_1200.png",
        "1_al.png 1_bo.png 2_al.png 2_bo.png",
        "img1_s1.png img1_s2.png img2_s1.png",
        "cam1_al.png cam1_bo.png cam2_al.png",
        "m-001.png m-002.png w-001.png",
        "al1_left.png al1_right.png al2_left.png bo1_left.png",
        "al_1_left.png al_1_right.png bo_1_left.png",
        "happy_al.png happy_bo.png sad_al.png sad_bo.png",
        "al_happy_1.png al_happy_2.png al_sad_1.png bo_happy_1.png bo_sad_1.png",
        "al_beach_1.png al_beach_2.png al_party_1.png bo_1.png",
        "Al_Beach_1.png Al_Beach_2.png Al_Party_1.png Bo_Home_1.png Bo_Lab_1.png",
        "Al_1.png Al_2.png Al_Hat_1.png Bo_1.png",
        "al_1.jpg al_2.jpg al%-%Copy.jpg bo_1.jpg",
        "Al_Ek.png Bo_Li.png",
        "Al_Ek.png Al_Wu.png Bo_Li.png",
    ],
)
def test_unclear_layouts_ask_for_y_key(names):
    with pytest.raises(ValueError, match="y_key"):
        people_by_layout(paths(names))


def test_the_patterns_that_the_message_offers_do_what_it_says():
    names = paths("day_1/al/x_1.png day_1/bo/y_1.png day_2/al/x_2.png")
    with pytest.raises(ValueError, match="y_key") as refusal:
        people_by_layout(names)
    patterns = re.findall(r"'(\^?\(\S+)' for", str(refusal.value))
    first_people = [people_by_pattern(names, pattern)[names[0]] for pattern in patterns]
    assert first_people == ["day_1", "al", "x", "x_1"]
