"""Each file here is tiny, but would take far more memory than the loading process is allowed."""

import json
import os
import struct
import subprocess
import sys
import zipfile

import h5py
import numpy as np
import pytest
import scipy.sparse
from scipy.io import savemat

CAPPED = """
import json, resource, sys
import h5py, scipy.io
from jsrdr.datasets import load_dataset

in_use = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (in_use + 2**27,) * 2)
for path, size in json.loads(sys.argv[1]):
    try:
        print(load_dataset(path, size=size))
    except ValueError as error:
        print(error)
"""
N, Y = 100_000, np.arange(100_000) % 2


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap needs Linux")
def test_input_past_a_limit_is_refused_before_it_is_allocated(tmp_path):
    for name, shape, dtype in [("big.npz", (N, N), "u1"), ("text.npz", (N, 2), "U100000")]:
        np.savez(tmp_path / name, y=Y)
        with zipfile.ZipFile(tmp_path / name, "a") as archive, archive.open("X.npy", "w") as member:
            header = dict(descr=np.dtype(dtype).str, fortran_order=False, shape=shape)
            np.lib.format.write_array_header_1_0(member, header)

    savemat(tmp_path / "v5.mat", {"fea": np.zeros((7, 9)), "gnd": Y})
    content = (tmp_path / "v5.mat").read_bytes()
    sides = struct.pack("=ii", 7, 9), struct.pack("=ii", N, N)
    (tmp_path / "v5.mat").write_bytes(content.replace(*sides, 1))
    savemat(tmp_path / "sparse.mat", {"fea": scipy.sparse.eye(N, format="csc"), "gnd": Y})
    with h5py.File(tmp_path / "v73.mat", "w") as file:
        file.create_dataset("fea", (N, N), "f8", chunks=True)
        file["gnd"] = Y[None]
    with h5py.File(tmp_path / "cell.mat", "w") as file:
        part = file.create_dataset("#refs#/a", (9000, 9000), "f8", chunks=True)
        file.create_dataset("images", data=[[part.ref] * 8], dtype=h5py.ref_dtype)
        file["gnd"] = Y[None, :8]

    for name, side, count in [("wide", 13_000, 1), ("wider", 60_000, 1), ("many", 9_000, 4)]:
        for person in "ab":
            (tmp_path / name / person).mkdir(parents=True)
            for shot in range(count):
                (tmp_path / name / person / f"{shot}.pgm").write_text(f"P5 {side} {side} 255\n")

    files = ["big.npz", "text.npz", "v5.mat", "sparse.mat", "v73.mat", "cell.mat"]
    cases = [
        *[(name, None, "limit is 500,000,000. Save fewer") for name in files],
        ("wide", (8, 8), "150,000,000 pixels at most"),
        ("wider", (8, 8), "150,000,000 pixels at most"),
        ("many", None, "Give a smaller size"),
        ("synthetic", (5000, 5000), "Give a smaller size"),
        ("synthetic", (8, 8), "450 images of 8 x 8"),
    ]
    run = subprocess.run(
        [sys.executable, "-c", CAPPED, json.dumps([case[:2] for case in cases])],
        cwd=tmp_path,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stderr
    for line, (_, _, expected) in zip(run.stdout.splitlines(), cases, strict=True):
        assert expected in line
