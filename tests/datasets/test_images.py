import struct

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import EpsImagePlugin, Image

from jsrdr.datasets import load_dataset, load_images

# Smooth enough for JPEG, and unlike any of its mirror images.
PIXELS = np.add.outer(9 * np.arange(24), 2 * np.arange(16)).astype(np.uint8)
GREY = Image.fromarray(PIXELS)
DEEP = Image.fromarray(PIXELS.astype(np.uint16) * 257)


@pytest.fixture
def load_beside_plain(tmp_path):
    """Save an image as a second person, beside a plain one, and load it."""
    for person in "ab":
        (tmp_path / person).mkdir()
    GREY.save(tmp_path / "a/1.pgm")

    def load(image, suffix, size=None, **options):
        image.save(tmp_path / f"b/1.{suffix}", **options)
        data = load_dataset(tmp_path, size=size)
        return data.X[1].reshape(data.image_shape)

    return load


@pytest.mark.parametrize(
    "form",
    [
        "L.png",
        "L.gif",
        "L.tga",
        "L.pcx",
        "L.jp2",
        "RGB.bmp",
        "RGB.ppm",
        "RGB.webp",
        "RGBA.png",
        "LA.png",
        "CMYK.tif",
    ],
)
def test_every_mode_and_format_gives_the_same_pixels(load_beside_plain, form):
    mode, suffix = form.split(".")
    assert_allclose(load_beside_plain(GREY.convert(mode), suffix, lossless=True), PIXELS)


@pytest.mark.parametrize("suffix", ["png", "tif", "pgm"])
def test_16_bits_share_the_scale_of_8(load_beside_plain, suffix):
    image = DEEP.convert("I") if suffix == "pgm" else DEEP  # as older Pillows write 16-bit PGM
    assert_allclose(load_beside_plain(image, suffix), PIXELS)


def test_a_palette_is_looked_up(load_beside_plain):
    image = Image.fromarray(255 - PIXELS)
    image.putpalette(np.repeat(np.arange(255, -1, -1), 3).tolist())
    assert_allclose(load_beside_plain(image, "png"), PIXELS)


def test_colour_is_weighted_as_in_array_files(load_beside_plain):
    grey = load_beside_plain(Image.new("RGB", GREY.size, (200, 100, 50)), "png")
    assert_allclose(grey, 0.299 * 200 + 0.587 * 100 + 0.114 * 50, atol=0.5)


def test_transparent_pixels_are_black(load_beside_plain):
    shown = PIXELS < 100
    image = Image.fromarray(np.dstack([PIXELS] * 3 + [255 * shown.astype(np.uint8)]))
    assert_allclose(load_beside_plain(image, "png"), PIXELS * shown)


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
@pytest.mark.parametrize(
    ("orientation", "stored"),
    [
        (2, PIXELS[:, ::-1]),
        (3, np.rot90(PIXELS, 2)),
        (4, PIXELS[::-1]),
        (5, PIXELS.T),
        (6, np.rot90(PIXELS)),
        (7, np.rot90(PIXELS, 2).T),
        (8, np.rot90(PIXELS, 3)),
    ],
)
def test_exif_orientation_is_applied(load_beside_plain, suffix, orientation, stored):
    exif = Image.Exif()
    exif[0x0112] = orientation
    assert_allclose(load_beside_plain(Image.fromarray(stored), suffix, exif=exif), PIXELS, atol=5)


def test_a_large_turned_photo_shrinks_to_the_same_picture(load_beside_plain):
    exif = Image.Exif()
    exif[0x0112] = 6
    photo = Image.fromarray(np.rot90(np.kron(PIXELS, np.ones((50, 50), np.uint8)))).convert("RGB")
    small = load_beside_plain(photo, "jpg", size=(24, 16), exif=exif)
    assert_allclose(small, PIXELS, atol=3)


def test_a_phone_photo_with_a_preview_is_one_picture(load_beside_plain):
    options = dict(format="MPO", save_all=True, append_images=[GREY.reduce(2)])
    assert_allclose(load_beside_plain(GREY, "jpg", **options), PIXELS, atol=5)


@pytest.mark.parametrize(
    ("image", "suffix", "options", "message"),
    [
        (GREY, "tif", dict(save_all=True, append_images=[GREY]), "several frames"),
        (GREY, "gif", dict(save_all=True, append_images=[GREY.rotate(180)]), "several frames"),
        (Image.fromarray(PIXELS / np.float32(255)), "tif", {}, "no fixed white"),
        (Image.new("F", GREY.size, np.nan), "tif", {}, "NaN"),
        (Image.merge("LA", [Image.new("L", GREY.size), GREY]), "png", {}, "transparent ground"),
    ],
)
def test_what_would_be_misread_is_refused(load_beside_plain, image, suffix, options, message):
    with pytest.raises(ValueError, match=rf"1\.{suffix}.*{message}"):
        load_beside_plain(image, suffix, **options)


def test_float_images_keep_their_values(load_beside_plain, tmp_path):
    image = Image.fromarray(PIXELS / np.float32(-7))
    (tmp_path / "a/1.pgm").unlink()
    image.save(tmp_path / "a/1.tif")
    assert_allclose(load_beside_plain(image, "tif"), PIXELS / -7, rtol=1e-6)


def test_postscript_is_never_run_whatever_its_name(load_beside_plain, monkeypatch):
    calls = []
    monkeypatch.setattr(EpsImagePlugin, "Ghostscript", lambda *args, **kwargs: calls.append(args))
    with pytest.raises(ValueError, match=r"1\.png"):
        load_beside_plain(GREY, "png", format="EPS")
    assert not calls


def tiff(bits, photometric, data):
    """Write a grey TIFF of a kind that Pillow cannot write."""
    height, width = PIXELS.shape
    tags = {256: width, 257: height, 258: bits, 262: photometric, 273: 8, 279: len(data)}
    entries = b"".join(struct.pack("<HHII", tag, 3, 1, value) for tag, value in tags.items())
    directory = struct.pack("<H", len(tags)) + entries + bytes(4)
    return b"II*\0" + struct.pack("<I", 8 + len(data)) + data + directory


def test_a_12_bit_tiff_shares_the_scale_of_8(tmp_path):
    levels = np.rint(PIXELS / 255 * 4095).astype(int)
    data = bytes.fromhex("".join(f"{level:03x}" for level in levels.flat))
    (tmp_path / "1.tif").write_bytes(tiff(12, 1, data))
    assert_allclose(load_images(tmp_path / "1.tif")[0], PIXELS.ravel(), atol=0.05)


@pytest.mark.parametrize("dtype", ["u1", "<u2"])
def test_a_tiff_with_white_at_zero_is_no_negative(tmp_path, dtype):
    stored = (255 - PIXELS).astype(dtype) * (np.iinfo(dtype).max // 255)
    (tmp_path / "1.tif").write_bytes(tiff(8 * stored.itemsize, 0, stored.tobytes()))
    assert_allclose(load_images(tmp_path / "1.tif")[0], PIXELS.ravel())


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp"])
def test_a_mistyped_exif_tag_does_not_stop_the_turn(load_beside_plain, suffix):
    orientation = struct.pack("<HHII", 0x0112, 3, 1, 6)
    resolution_as_text = struct.pack("<HHI4s", 0x011A, 2, 4, b"big\0")
    exif = b"Exif\0\0II*\0" + struct.pack("<IH", 8, 2) + orientation + resolution_as_text + bytes(4)
    stored = Image.fromarray(np.rot90(PIXELS))
    assert_allclose(load_beside_plain(stored, suffix, exif=exif, quality=95), PIXELS, atol=5)


@pytest.mark.parametrize("exif", [b"Exif\0\0not a header", b"Exif\0\0II*\0"])
def test_a_photo_with_unreadable_exif_loads_as_stored(load_beside_plain, exif):
    assert_allclose(load_beside_plain(GREY, "jpg", exif=exif, dpi=(72, 72)), PIXELS, atol=5)


@pytest.mark.parametrize("size", [None, (6, 4)])
def test_new_files_are_read_exactly_as_a_folder_is(load_beside_plain, tmp_path, size):
    exif = Image.Exif()
    exif[0x0112] = 3
    seen = load_beside_plain(GREY.convert("RGB"), "jpg", size=size, exif=exif)
    files = [tmp_path / "b/1.jpg", str(tmp_path / "a/1.pgm")]
    assert_array_equal(load_images(iter(files), size), load_dataset(tmp_path, size=size).X[::-1])
    assert_array_equal(load_images(files[0], size), [seen.ravel()])


def test_load_images_names_what_it_cannot_read(tmp_path):
    GREY.save(tmp_path / "1.nef", "TIFF")  # a camera's raw file begins with a thumbnail
    for paths, error, message in [
        ([], ValueError, "empty"),
        (tmp_path, ValueError, "is a folder"),
        ([tmp_path / "gone.png"], FileNotFoundError, r"gone\.png"),
        ([tmp_path / "1.nef"], ValueError, r"1\.nef. Convert"),
    ]:
        with pytest.raises(error, match=message):
            load_images(paths)
