# For Binder and conda users. pyproject.toml is the one list of dependencies, and
# tests/test_environment.py checks that this file agrees with it.
name: jsrdr
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - filelock>=3.13
  - h5py>=3.11
  - joblib>=1.5
  - matplotlib-base>=3.8.4
  - numba>=0.61
  - numpy>=2.0
  - pandas>=2.2.2
  - pillow>=10.3
  - pooch>=1.8.2
  - scikit-learn>=1.6
  - scipy>=1.15
  - seaborn-base>=0.13.2
  - threadpoolctl>=3.5
  - tqdm>=4.66
  - dask-core>=2024.8
  - distributed>=2024.8
  - jupyterlab>=4.2
  - papermill>=2.6
  - nbval>=0.11
  - pip
  - pip:
      - "spams-bin>=2.6.13; sys_platform != 'linux' or platform_machine != 'aarch64'"
      - "spams-bin<2.6.14; sys_platform == 'darwin'"
