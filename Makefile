# Every target sets up .venv by itself. It needs only make and Python 3.11 or later.
PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
READY := .venv/.ready
EXPERIMENTS := "$(BIN)/python" -m jsrdr.experiments
STUDIES ?= yaleb orl beyond

# Notebooks must find this environment's kernel, and not one that the user has registered.
export PATH := $(BIN):$(PATH)
export JUPYTER_PREFER_ENV_PATH := 1
# Passed to the shell by name, so that a path stays text whatever it contains.
override DATASET := $(value DATASET)
export DATASET

.PHONY: reproduce test lab figures record bench notebooks

reproduce: $(READY)
	$(EXPERIMENTS) reproduce $(if $(TRIALS),--trials $(TRIALS)) $(if $(DATASET),--dataset "$$DATASET")

# The tests already run one process a core, so BLAS gets one thread in each.
test: $(READY)
	"$(BIN)/ruff" check
	"$(BIN)/ruff" format --check
	"$(BIN)/mypy"
	OPENBLAS_NUM_THREADS=1 "$(BIN)/pytest" --numprocesses auto --maxprocesses 4 --dist loadscope \
		--nbval --nbval-current-env notebooks tests jsrdr

lab: $(READY)
	"$(BIN)/jupyter" lab notebooks/01_method.ipynb --ServerApp.root_dir=.

figures: $(READY)
	$(EXPERIMENTS) figures

# A stopped run resumes from runs/record. The committed results are replaced only by whole ones.
record: $(READY)
	$(EXPERIMENTS) record $(STUDIES) --results runs/record
	mkdir -p data/results
	cp -R runs/record/. data/results
	rm -r runs/record
	$(EXPERIMENTS) figures

bench: $(READY)
	"$(BIN)/python" benchmarks/speed.py $(ONLY)

# Refreshes the committed outputs, which nbval compares against.
notebooks: $(READY)
	"$(BIN)/jupyter" nbconvert --execute --inplace --ExecutePreprocessor.record_timing=False notebooks/*.ipynb

$(READY): pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "jsrdr needs Python 3.11 or later: try make PYTHON=python3.12")'
	test -x .venv/bin/pip || $(PYTHON) -m venv .venv
	"$(BIN)/python" -m pip install --prefer-binary --editable '.[spams,dask,notebooks,test]'
	touch $@
