import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy.io import savemat
from sklearn.preprocessing import normalize

from jsrdr.datasets import DatasetNotFoundError, load_dataset
from jsrdr.datasets.named import SOURCES, data_folder

FEA, GND = np.arange(24.0).reshape(4, 6), np.array([1, 1, 2, 2])


@pytest.fixture
def home(tmp_path, monkeypatch):
    """An empty data folder."""
    (folder := tmp_path / "home").mkdir()
    monkeypatch.setenv("JSRDR_DATA", str(folder))
    return folder


@pytest.fixture
def server(save, monkeypatch):
    """Serve "orl" on this machine. `faults` lists what goes wrong with the next requests."""
    content = save("v5", fea=FEA, gnd=GND).read_bytes()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            fault = httpd.faults.pop(0) if httpd.faults else None
            httpd.n_requests += 1
            self.send_response(404 if fault == "404" else 200)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write({"hash": content[::-1], "dropped": content[:99]}.get(fault, content))

    with HTTPServer(("127.0.0.1", 0), Handler) as httpd:
        httpd.faults, httpd.n_requests = [], 0
        url = f"http://127.0.0.1:{httpd.server_port}/ORL.mat"
        source = SOURCES["orl"]._replace(url=url, sha256=hashlib.sha256(content).hexdigest())
        monkeypatch.setitem(SOURCES, "orl", source)
        threading.Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()
        yield httpd
        httpd.shutdown()


def test_a_download_shows_progress_and_happens_once(home, server, offline, capsys):
    for _ in range(2):
        assert_array_equal(load_dataset("orl").X, FEA)
    assert server.n_requests == 1
    assert "100%" in capsys.readouterr().err
    assert [path.name for path in offline.iterdir()] == ["ORL.mat"]
    assert not list(home.iterdir())


@pytest.mark.parametrize(
    ("fault", "cause"), [("hash", "SHA256"), ("dropped", "IncompleteRead"), ("404", "404 Client")]
)
def test_a_failed_download_leaves_nothing_and_can_be_retried(home, server, offline, fault, cause):
    server.faults.append(fault)
    with pytest.raises(DatasetNotFoundError, match=rf"(?s){cause}.*JSRDR_DATA"):
        load_dataset("orl")
    assert not list(offline.iterdir())
    assert_array_equal(load_dataset("orl").X, FEA)


def test_with_no_connection_the_message_says_where_to_put_the_file(home):
    with pytest.raises(DatasetNotFoundError, match=r"YaleB_32x32\.mat is not in .*home"):
        load_dataset("yaleb")


def test_a_spoilt_cache_is_replaced(home, server, offline):
    (offline / "ORL.mat").write_text("spoilt")
    assert_array_equal(load_dataset("orl").X, FEA)


@pytest.mark.parametrize("file_name", ["ORL.mat", "orl_32x32.mat"])
def test_the_users_copy_comes_first_and_is_left_alone(home, server, file_name):
    savemat(home / file_name, {"fea": FEA + 1, "gnd": GND})
    before = (home / file_name).read_bytes()
    data = load_dataset("ORL")
    assert_array_equal(data.X, FEA + 1)
    assert (data.name, server.n_requests) == ("orl", 0)
    assert (home / file_name).read_bytes() == before


def test_the_default_folder_is_in_the_checkout(monkeypatch, tmp_path):
    monkeypatch.delenv("JSRDR_DATA", raising=False)
    monkeypatch.chdir(tmp_path)
    assert data_folder() == Path(__file__).parents[2] / "data"


def test_without_ar_the_message_says_where_to_apply_and_where_to_put_it(home):
    (home / "archive").mkdir()
    with pytest.raises(DatasetNotFoundError, match=r"Apply to.*home as AR\.mat"):
        load_dataset("ar")


@pytest.mark.parametrize(
    ("place", "template", "people"),
    [
        ("AR", "AR{1:03}-{2}.tif", [("", n) for n in (1, 2, 10, 120)]),
        ("test2", "{}-{:03}-{:02}.bmp", [(sex, n) for sex in "mw" for n in (1, 2, 50)]),
        ("faces/men", "{}-{:02}-{:02}.png", [("M", 3), ("M", 4)]),
        (".", "{}-{:03}-{:02}.bmp", [("m", 1), ("w", 1)]),
    ],
)
def test_ar_folders_load_with_their_shots_in_order(home, place, template, people):
    (home / place).mkdir(parents=True, exist_ok=True)
    for person in people:
        for shot in range(1, 27):
            Image.new("L", (4, 5), shot).save(home / place / template.format(*person, shot))
    data = load_dataset("ar")
    assert (data.name, data.image_shape, len(set(data.y))) == ("ar", (5, 4), len(people))
    assert (data.X[:, 0].reshape(-1, 26) == np.arange(1, 27)).all()
    assert (data.y.reshape(-1, 26) == data.y[::26, None]).all()


@pytest.mark.parametrize("file_name", ["AR.mat", "AR_database_50x40.mat"])
def test_ar_files_load_upright(home, file_name):
    images = np.random.default_rng(0).integers(0, 256, (120, 50, 40), dtype=np.uint8)
    rows, y = images.transpose(0, 2, 1).reshape(120, -1), np.repeat(np.arange(1, 41), 3)
    for variables in ({"fea": rows, "gnd": y[:, None]}, {"DATA": rows.T, "Label": y}):
        savemat(home / file_name, variables)
        data = load_dataset("ar", image_shape=(50, 40))
        assert np.array_equal(data.X.reshape(images.shape), images)
        assert_array_equal(data.y, y)


def test_two_copies_of_ar_are_not_chosen_between(home):
    for name in ("AR_32x32.mat", "AR_50x40.mat"):
        (home / name).touch()
    with pytest.raises(ValueError, match=r"AR_32x32.*AR_50x40"):
        load_dataset("ar")


def test_no_part_of_ar_is_taken_for_the_whole(home):
    for name in ("men/m-001-01.png", "women/w-001-01.png"):
        (home / name).parent.mkdir()
        (home / name).touch()
    with pytest.raises(ValueError, match=r"men.*women.*one folder"):
        load_dataset("ar")


@pytest.mark.parametrize("name", ["yaleb", "orl"])
def test_real_files_have_the_hashes_of_the_downloads(real_data, name):
    content = real_data(SOURCES[name].file_names[0]).read_bytes()
    assert hashlib.sha256(content).hexdigest() == SOURCES[name].sha256


@pytest.mark.parametrize(
    ("name", "count", "people", "shape"),
    [
        ("YaleB_32x32.mat", 2414, 38, (32, 32)),
        ("ORL.mat", 400, 40, (32, 32)),
        ("ORL_v73.mat", 400, 40, (32, 32)),
        ("orl_faces", 400, 40, (112, 92)),
        ("CroppedYale", 370, 6, (192, 168)),
    ],
)
def test_real_faces_load_upright(real_data, name, count, people, shape):
    data = load_dataset(real_data(name))
    assert (len(data.X), len(set(data.y)), data.image_shape) == (count, people, shape)
    # An upright face is its own mirror image from left to right, but not from top to bottom.
    mean = data.X.mean(axis=0).reshape(shape)
    assert np.abs(mean - mean[:, ::-1]).mean() < np.abs(mean - mean[::-1]).mean()


def test_both_matlab_versions_of_orl_agree(real_data):
    old, new = (load_dataset(real_data(name)) for name in ("ORL.mat", "ORL_v73.mat"))
    assert_allclose(normalize(old.X), new.X, atol=1e-12)
    assert_array_equal(old.y, new.y)


def test_nearest_neighbour_on_yale_b_matches_deng_cai(real_data):
    faces = load_dataset(real_data("YaleB_32x32.mat"))
    X, y, rng = normalize(faces.X), faces.y, np.random.default_rng(0)
    cosines = X @ X.T
    for per_person, mean, deviation in [(5, 36.4, 1.6), (10, 53.6, 1.1)]:
        scores = []
        for _ in range(20):
            train = np.zeros(len(y), dtype=bool)
            for person in np.unique(y):
                train[rng.choice(np.flatnonzero(y == person), per_person, replace=False)] = True
            predicted = y[train][cosines[train].argmax(axis=0)]
            scores.append((predicted == y)[~train].mean())
        assert 100 * np.mean(scores) == pytest.approx(mean, abs=deviation)
