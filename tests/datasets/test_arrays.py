import struct
import sys

import h5py
import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import savemat
from scipy.ndimage import gaussian_filter

from jsrdr.datasets import load_dataset, make_faces

every_form = pytest.mark.parametrize("form", ["npz", "v5", "v7.3"])
matlab = pytest.mark.parametrize("form", ["v5", "v7.3"])

rng = np.random.default_rng(0)
# Smooth, as pictures are.
SQUARES = gaussian_filter(rng.integers(0, 256, (6, 12, 12), dtype=np.uint8), (0, 1, 1))
OBLONGS = rng.integers(0, 256, (6, 7, 5), dtype=np.uint8)
ROWS = rng.normal(size=(6, 10))
Y = np.array([2, 0, 1, 1, 0, 2])
NAMES = np.array(["Zoë", "al", "bo b"])[Y]


def flat(images, form):
    """Flatten each image as the file's own language does."""
    return np.array([image.ravel("C" if form == "npz" else "F") for image in images])


def cell(items):
    return np.fromiter(items, dtype=object)


def assert_holds(data, samples, y=Y):
    assert data.image_shape == (samples.shape[1:] if samples.ndim == 3 else None)
    assert data.X.dtype == np.float64
    assert data.X.flags.c_contiguous
    assert_array_equal(data.X, samples.reshape(len(samples), -1))
    assert data.y.tolist() == y.tolist()


@every_form
@pytest.mark.parametrize("as_columns", [False, True])
@pytest.mark.parametrize("keys", ["fea gnd", "X Y", "DATA Label", "arr_0 arr_1", "Xtrain ytrain"])
def test_flat_images_come_out_upright(save, form, as_columns, keys):
    x_key, y_key = keys.split()
    X = flat(SQUARES, form)
    assert_holds(load_dataset(save(form, **{x_key: X.T if as_columns else X, y_key: Y})), SQUARES)


@every_form
def test_other_rows_are_images_only_if_given_a_shape(save, form):
    path = save(form, X=flat(OBLONGS, form), y=Y)
    assert_holds(load_dataset(path), flat(OBLONGS, form))
    assert_holds(load_dataset(path, image_shape=(7, 5)), OBLONGS)


@pytest.mark.parametrize(("form", "author", "order"), [("v5", "npz", "C"), ("npz", "v5", "F")])
def test_order_overrides_the_custom_of_the_format(save, form, author, order):
    assert_holds(load_dataset(save(form, X=flat(SQUARES, author), y=Y), order=order), SQUARES)


@every_form
@pytest.mark.parametrize(
    "stack",
    [OBLONGS, OBLONGS.transpose(1, 2, 0), OBLONGS[:, None], OBLONGS.transpose(1, 2, 0)[:, :, None]],
    ids=["nhw", "hwn", "n1hw", "hw1n"],
)
def test_stacks_come_out_upright(save, form, stack):
    assert_holds(load_dataset(save(form, images=stack, labels=Y)), OBLONGS)


@pytest.mark.parametrize("axes", [(0, 1, 2, 3), (0, 3, 1, 2), (1, 2, 3, 0)])
def test_colour_stacks_turn_grey(save, axes):
    colour = np.random.default_rng(1).integers(0, 256, (6, 7, 5, 3), dtype=np.uint8)
    data = load_dataset(save("v5", X=colour.transpose(axes), y=Y))
    assert data.image_shape == (7, 5)
    assert_allclose(data.X, (colour @ [0.299, 0.587, 0.114]).reshape(6, -1))


@matlab
def test_cells_structs_and_sparse_matrices_load(save, form):
    assert_holds(load_dataset(save(form, pics=cell(OBLONGS), who=Y)), OBLONGS)
    assert_holds(load_dataset(save(form, db={"X": ROWS, "info": {"label": Y}})), ROWS)
    sparse = np.maximum(ROWS, 0)
    assert_holds(load_dataset(save(form, fea=scipy.sparse.csc_array(sparse), gnd=Y)), sparse)


def test_an_array_of_structs_loads(save):
    records = np.array(list(zip(OBLONGS, NAMES, strict=True)), [("img", "O"), ("label", "O")])
    assert_holds(load_dataset(save("v5", people=records)), OBLONGS, NAMES)


PEOPLE = make_faces(5, 2, (12, 12))
SHOTS = PEOPLE.X.reshape(5, 2, 12, 12)
COLUMNS = np.array([flat(shots, "v5").T for shots in SHOTS])  # people x pixels x shots
GRID = cell(SHOTS.reshape(10, 12, 12)).reshape(5, 2)
BY_PERSON = {
    "grid of cells": GRID,
    "grid, people across": GRID.T,
    "cell of columns": cell(COLUMNS),
    "cell of rows": cell(COLUMNS.transpose(0, 2, 1)),
    "cell of stacks": cell(SHOTS.transpose(0, 2, 3, 1)),
    "cell of cells": cell(map(cell, SHOTS)),
    "pixels x shots x people": COLUMNS.transpose(1, 2, 0),
    "height x width x shots x people": SHOTS.transpose(2, 3, 1, 0),
}


def follow_advice(path):
    """Run the lines that the error shows, and return what they build."""
    with pytest.raises(ValueError, match="arranged by person") as refusal:
        load_dataset(path)
    names = {}
    exec(str(refusal.value).partition("run:")[2], names)
    return names["faces"]


@matlab
@pytest.mark.parametrize("layout", BY_PERSON)
@pytest.mark.parametrize("beside", [{}, {"labels": np.arange(5)}], ids=["alone", "with ids"])
def test_a_file_arranged_by_person_gets_lines_that_load_it(save, form, layout, beside):
    faces = follow_advice(save(form, pics=BY_PERSON[layout], **beside))
    assert_holds(faces, SHOTS.reshape(10, 12, 12), PEOPLE.y)


def test_structs_and_numpy_arrays_arranged_by_person_get_them_too(save):
    records = np.empty((5, 2), [("img", "O"), ("taken", "O")])
    records["img"], records["taken"] = GRID, "today"
    for form, stored in [("v5", records), ("npz", SHOTS), ("npz", SHOTS.reshape(5, 2, -1))]:
        assert_holds(follow_advice(save(form, db=stored)), SHOTS.reshape(10, 12, 12), PEOPLE.y)


def test_a_grid_of_structs_with_labels_loads(save):
    records = np.empty((5, 2), [("img", "O"), ("label", "O")])
    records["img"], records["label"] = GRID, PEOPLE.y.reshape(5, 2)
    expected = np.concatenate([SHOTS[:, 0], SHOTS[:, 1]])
    assert_holds(load_dataset(save("v5", db=records)), expected, np.tile(np.arange(5), 2))


def test_a_long_stack_with_one_hot_labels_is_not_arranged_by_person(save):
    stack, y = np.tile(OBLONGS, (20, 1, 1)), np.tile(Y, 20)
    assert_holds(load_dataset(save("v5", X=stack, y=np.eye(3)[y])), stack, y)


def test_sample_axis_says_that_long_strips_are_samples(save):
    path = save("v5", X=COLUMNS.transpose(1, 2, 0), y=np.arange(5))
    assert_holds(load_dataset(path, sample_axis=-1), COLUMNS, np.arange(5))


@every_form
@pytest.mark.parametrize(
    "stored",
    [Y[None], Y[:, None], Y * 1.0, np.eye(3)[Y], np.eye(3)[Y].T, 2 * np.eye(3)[Y] - 1],
    ids=["row", "column", "float", "one-hot rows", "one-hot columns", "signed one-hot"],
)
def test_numeric_labels_become_integers(save, form, stored):
    data = load_dataset(save(form, X=ROWS, Y=stored))
    assert_holds(data, ROWS)
    assert data.y.dtype == np.int64


@every_form
def test_text_labels_load(save, form):
    assert_holds(load_dataset(save(form, X=ROWS, y=NAMES)), ROWS, NAMES)
    other = np.char.encode(NAMES, "utf-8") if form == "npz" else cell(NAMES)[:, None]
    assert_holds(load_dataset(save(form, X=ROWS, y=other)), ROWS, NAMES)


def test_fractional_labels_stay_apart(save):
    assert load_dataset(save("npz", X=ROWS, y=Y / 2)).y.tolist()[:3] == ["1.0", "0.0", "0.5"]


@every_form
def test_side_variables_are_passed_over(save, form):
    extras = dict(W=np.eye(6), class_names=NAMES[:3], note="by hand", index=np.arange(6), k=3)
    assert_holds(load_dataset(save(form, fea=ROWS, gnd=Y, **extras)), ROWS)


@every_form
def test_two_candidate_matrices_need_x_key(save, form):
    path = save(form, raw=ROWS, smooth=ROWS / 2, gnd=Y)
    with pytest.raises(ValueError, match=r"x_key='raw'.*x_key='smooth'.*\(6, 10\)"):
        load_dataset(path)
    assert_holds(load_dataset(path, x_key="smooth"), ROWS / 2)


@pytest.mark.parametrize(
    "keys", ["x_train y_train x_test y_test", "X Y Xt Yt", "trainX trainY testX testY"]
)
def test_a_test_part_is_never_dropped_silently(save, keys):
    keys = keys.split()
    path = save("v5", **dict(zip(keys, [ROWS[:4], Y[:4], ROWS[4:], Y[4:]], strict=True)))
    with pytest.raises(ValueError, match="Lists of names join"):
        load_dataset(path)
    assert_holds(load_dataset(path, x_key=keys[0]), ROWS[:4], Y[:4])
    assert_holds(load_dataset(path, x_key=keys[::2], y_key=keys[1::2]), ROWS)


def test_a_square_matrix_follows_a_firm_custom_or_needs_sample_axis(save):
    X = ROWS[:, :6]
    assert_holds(load_dataset(save("npz", data=X, y=Y)), X)
    assert_holds(load_dataset(save("v5", fea=X, gnd=Y)), X)
    assert_holds(load_dataset(save("v5", X=X, Y=Y[:, None])), X)
    assert_holds(load_dataset(save("v5", DATA=X.T, Label=Y)), X)
    path = save("v5", X=X.T, y=Y)
    with pytest.raises(ValueError, match="sample_axis"):
        load_dataset(path)
    assert_holds(load_dataset(path, sample_axis=-1), X)


def test_a_stack_as_tall_as_it_is_deep_needs_sample_axis(save):
    path = save("v5", images=OBLONGS[:, :6].transpose(1, 2, 0), labels=Y)
    with pytest.raises(ValueError, match="sample_axis"):
        load_dataset(path)
    assert_holds(load_dataset(path, sample_axis=2), OBLONGS[:, :6])


@pytest.mark.parametrize("scale", [1, 1e-200, 1e200])
def test_resizing_keeps_images_upright_at_any_scale(save, scale):
    bright_top = np.zeros((6, 16, 16))
    bright_top[:, :8] = scale
    data = load_dataset(save("v5", fea=flat(bright_top, "v5"), gnd=Y), size=(4, 2))
    assert data.image_shape == (4, 2)
    assert_allclose(data.X[0].reshape(4, 2)[[0, -1]] / scale, [[1, 1], [0, 0]], atol=1e-6)


@pytest.mark.parametrize(
    ("variables", "arguments", "message"),
    [
        (dict(X=ROWS, y=Y[:5]), {}, r"5 labels.*\(6, 10\)"),
        (dict(X=ROWS), {}, r"labels are both needed.*'X' \(6, 10\)"),
        (dict(X=ROWS, wavelength=np.arange(10)), {}, "No variable looks like labels"),
        (dict(X=ROWS, y=Y, labels=Y + 1), {}, "y_key='labels'.*y_key='y'"),
        (dict(X=ROWS, y=Y), dict(x_key="fea"), "no readable variable 'fea'.*'X'"),
        (dict(X=ROWS, y=Y), dict(x_key=["X", "X"]), "lists of the same length"),
        (dict(X=ROWS, Z=ROWS[:, :3], y=Y), dict(x_key=["X", "Z"], y_key=["y", "y"]), "joined"),
        (dict(X=np.where(ROWS > 1, np.nan, ROWS), y=Y), {}, "'X' contains NaN"),
        (dict(X=np.where(ROWS > 1, np.inf, ROWS), y=Y), {}, "'X' contains NaN or infinity"),
        (dict(X=ROWS, y=np.where(Y, Y, np.nan)), {}, "'y' contains NaN"),
        (dict(X=ROWS * 1j, y=Y), {}, "real numbers"),
        (dict(X=ROWS, y=np.ones((6, 3))), {}, "one class a sample"),
        (dict(X=np.ones((6, 2, 5, 5)), y=Y), dict(sample_axis=0), "no image"),
        (dict(X=ROWS, y=Y), dict(image_shape=(3, 3)), "9 pixels.*has 10"),
        (dict(X=OBLONGS, y=Y), dict(image_shape=(5, 7)), "give size"),
        (dict(X=ROWS, y=Y), dict(size=(2, 2)), "needs their image_shape"),
        (dict(X=ROWS, y=Y), dict(sample_axis=5), "one label for each"),
        (dict(X=ROWS, y=Y), dict(sample_axis="rows"), "sample_axis must"),
        (dict(X=ROWS, y=Y), dict(order="rows"), "order must"),
        (dict(X=ROWS, y=Y), dict(size=32), r"size must be \(height, width\)"),
        (dict(X=ROWS, y=Y), dict(image_shape=(-2, -5)), "image_shape must"),
    ],
)
@every_form
def test_bad_input_names_its_cause(save, form, variables, arguments, message):
    with pytest.raises(ValueError, match=message):
        load_dataset(save(form, **variables), **arguments)


@matlab
def test_ragged_cells_are_refused(save, form):
    with pytest.raises(ValueError, match=r"same size.*\(7, 5\), \(12, 12\)"):
        load_dataset(save(form, images=cell([*SQUARES[:3], *OBLONGS[:3]]), y=Y))
    with pytest.raises(ValueError, match="one label"):
        load_dataset(save(form, X=ROWS, y=cell([*Y[:5], np.array([1, 2])])))


def add_matlab_object(path, form, name):
    """Append a categorical array: a handle into a store that only MATLAB understands."""
    if form == "v7.3":
        with h5py.File(path, "a") as file:
            file[name] = np.array([[0xDD000000, 2, 1, 1, 1, 1]], "u4")
            file[name].attrs.update(MATLAB_class=np.bytes_("categorical"), MATLAB_object_decode=3)
        return

    def element(kind, data):
        return struct.pack("=II", kind, len(data)) + data + bytes(-len(data) % 8)

    def flags(matlab_class):
        return element(6, struct.pack("=II", matlab_class, 0))

    handle = flags(13) + element(5, struct.pack("=ii", 6, 1)) + element(1, b"")
    handle += element(6, struct.pack("=6I", 0xDD000000, 2, 1, 1, 1, 1))
    names = b"".join(element(1, text.encode()) for text in (name, "MCOS", "categorical"))
    with path.open("ab") as file:
        file.write(element(14, flags(17) + names + element(14, handle)))


@matlab
def test_categorical_labels_get_advice_and_other_objects_do_no_harm(save, form):
    add_matlab_object(path := save(form, fea=ROWS), form, "gnd")
    with pytest.raises(ValueError, match=r"categorical.*cellstr"):
        load_dataset(path)
    add_matlab_object(path := save(form, fea=ROWS, gnd=Y), form, "remark")
    assert_holds(load_dataset(path), ROWS)


@every_form
@pytest.mark.parametrize("share_kept", [0, 0.1, 0.7])
def test_a_cut_file_is_named(save, form, share_kept):
    path = save(form, y=Y, X=ROWS)
    content = path.read_bytes()
    path.write_bytes(content[: int(share_kept * len(content))])
    with pytest.raises(ValueError, match=path.name):
        load_dataset(path)


def test_a_damaged_sparse_index_is_an_error(save):
    path = save("v7.3", fea=scipy.sparse.csc_array(ROWS), gnd=Y)
    with h5py.File(path, "a") as file:
        file["fea/ir"][0] = 10**6
    with pytest.raises(ValueError, match="damaged"):
        load_dataset(path)


def test_pickles_are_never_loaded(save, tmp_path):
    class LeavesAMark:
        def __reduce__(self):
            return (tmp_path / "mark").touch, ()

    path = save("npz", X=ROWS, y=cell([LeavesAMark()] * 6))
    with pytest.raises(ValueError, match=r"pickled.*astype\(str\)"):
        load_dataset(path)
    assert not (tmp_path / "mark").exists()
    np.load(path, allow_pickle=True)["y"]
    assert (tmp_path / "mark").exists()


def test_a_file_cannot_pull_in_another(save, tmp_path):
    (tmp_path / "other").write_bytes(bytes(60))
    path = save("v7.3", gnd=Y)
    with h5py.File(path, "a") as file:
        file.create_dataset("fea", (10, 6), "u1", external=[(str(tmp_path / "other"), 0, 60)])
    with pytest.raises(ValueError, match="other files"):
        load_dataset(path)


def test_version_4_and_upper_case_suffixes_load(tmp_path):
    variables = {"X": scipy.sparse.csc_array(ROWS), "y": Y * 1.0}
    savemat(tmp_path / "OLD.MAT", variables, appendmat=False, format="4")
    assert_holds(load_dataset(tmp_path / "OLD.MAT"), ROWS)


def test_other_paths_get_advice(tmp_path):
    for missing in ("yale", "", tmp_path / "gone.mat"):
        with pytest.raises(FileNotFoundError, match=r"named sets.*yaleb"):
            load_dataset(missing)
    (tmp_path / "faces.zip").touch()
    with pytest.raises(ValueError, match="Unpack"):
        load_dataset(tmp_path / "faces.zip")


@every_form
@pytest.mark.parametrize("width", [4, 9, 100])
def test_a_table_of_square_width_stays_a_table(save, form, width):
    table = np.random.default_rng(0).normal(size=(6, width))
    assert_holds(load_dataset(save(form, X=table, y=Y)), table)


@pytest.mark.parametrize("shape", [(20, 24), (24, 20)])
@pytest.mark.parametrize(("form", "author"), [("v5", "npz"), ("npz", "v5")])
def test_oblong_faces_flattened_in_the_other_language_load_whole(save, form, author, shape):
    faces = make_faces(5, 10, shape)
    images = faces.X.reshape(-1, *shape)
    path = save(form, X=flat(images, author), y=faces.y)
    assert_holds(load_dataset(path, image_shape=shape), images, faces.y)
    order = "F" if author == "npz" else "C"
    assert not np.array_equal(load_dataset(path, image_shape=shape, order=order).X, faces.X)


@pytest.mark.parametrize(
    ("form", "variables"),
    [
        ("npz", dict(fea=ROWS, gnd=Y, probe=ROWS[:2], probe_id=Y[:2])),
        ("v7.3", dict(fea=ROWS, gnd=Y, probe=ROWS + 1, probe_id=Y)),
        ("v5", dict(fea=ROWS, gnd=Y, probe=ROWS[:2])),
        ("v5", dict(fea=ROWS.T, gnd=Y, probe=ROWS[:2].T)),
        ("v5", dict(fea=ROWS, gnd=Y, small=ROWS[:2, :5], who=cell(NAMES[:2]))),
        ("v5", dict(fea=OBLONGS, gnd=Y, query={"pics": OBLONGS[:2], "who": Y[:2]})),
        ("v5", dict(fea=cell(OBLONGS), gnd=Y, probe=cell(OBLONGS[:2]), probe_id=Y[:2])),
    ],
)
def test_a_part_under_any_name_is_never_dropped_silently(save, form, variables):
    path = save(form, **variables)
    with pytest.raises(ValueError, match="x_key='fea', y_key='gnd'"):
        load_dataset(path)
    assert len(load_dataset(path, x_key="fea").X) == 6


def test_parts_with_unlike_labels_are_not_joined(save):
    path = save("npz", X=ROWS, y=Y, z=Y / 2)
    with pytest.raises(ValueError, match="whole numbers cannot be joined"):
        load_dataset(path, x_key=["X", "X"], y_key=["y", "z"])


@every_form
@pytest.mark.parametrize("missing", ["", " ", "nan", "NaN", "None", "<NA>"])
def test_a_missing_label_is_no_class(save, form, missing):
    with pytest.raises(ValueError, match="'y' lacks 1 of its labels, first at index 5"):
        load_dataset(save(form, X=ROWS, y=np.array(["Nan", "Na"] * 2 + ["Nan", missing])))


def test_a_broken_h5py_is_not_blamed_on_the_file(save, monkeypatch, tmp_path):
    path = save("v5", X=ROWS, y=Y)
    (tmp_path / "h5py.py").write_text("raise ValueError('numpy.dtype size changed')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "h5py")
    with pytest.raises(ValueError, match=r"^numpy\.dtype size changed"):
        load_dataset(path)


@pytest.mark.parametrize(
    ("sound", "damaged"),
    [
        (struct.pack("=II", 9, ROWS.nbytes), struct.pack("=II", 99, ROWS.nbytes)),
        (struct.pack("=III", 6, 8, 6), struct.pack("=III", 6, 8, 0x806)),
    ],
    ids=["unknown type", "said to be complex"],
)
@pytest.mark.parametrize("variables", [dict(X=ROWS, y=Y), dict(db=dict(X=ROWS, y=Y))])
def test_damage_that_would_crash_scipy_is_an_error(tmp_path, variables, sound, damaged):
    savemat(path := tmp_path / "plain.mat", variables)
    assert_holds(load_dataset(path), ROWS)
    path.write_bytes(path.read_bytes().replace(sound, damaged, 1))
    with pytest.raises(ValueError, match=r"damaged.*malformed"):
        load_dataset(path)


def test_a_cell_with_a_damaged_shape_is_refused_at_once(tmp_path):
    savemat(path := tmp_path / "plain.mat", dict(y=cell(NAMES), X=ROWS))
    sides = struct.pack("=ii", 1, 6), struct.pack("=ii", 10**6, 6)
    path.write_bytes(path.read_bytes().replace(*sides, 1))
    with pytest.raises(ValueError, match="more items than bytes"):
        load_dataset(path)
