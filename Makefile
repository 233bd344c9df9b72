# A thin front to CMakePresets.json. Every tool comes from the environment in .conda/.

CONDA := $(CURDIR)/.conda
PEERS := $(CURDIR)/.peers
DOCS := $(CURDIR)/.docs
BUILD := $(CURDIR)/build/default
JOBS ?= $(shell nproc)
MICROMAMBA := $(or $(shell command -v micromamba),$(CURDIR)/build/micromamba/micromamba)
export PATH := $(CONDA)/bin:$(PATH)

# What `make bench` times (one device or several), and further options for bench/run.py.
DEVICE ?= cpu
OPTIONS ?=

# How many random programs `make test-programs` runs, from which seed on.
PROGRAMS ?= 100000
SEED ?= 0
# How long `make fuzz` tries each parser.
FUZZ_SECONDS ?= 600

.PHONY: demo test test-models test-peers test-install test-programs build configure lint format wheel bench docs clean
.PHONY: sanitize-address sanitize-thread sanitize-cuda fuzz build-address build-thread

demo: configure
	cmake --build --preset default --parallel $(JOBS) --target demo

test: build
	ctest --preset default --parallel $(JOBS)

# These download a pretrained model, of 90 MB, once.
test-models: build
	python -m pytest -q -m download

test-peers: build $(PEERS)/.ready
	PYTHONPATH=$(BUILD)/python $(PEERS)/bin/python -m pytest -q tests/python/test_*_peers.py \
	  tests/python/test_sentence_embeddings.py

# A GPU has to compile every kernel, so it stops after a time.
test-programs: build
	for fusion in 1 0; do export TERCET_FUSION=$$fusion; seed=$(SEED); \
	  targets=$$($(BUILD)/bin/cpu_targets); count=$$(($(PROGRAMS) / $$(echo $$targets | wc -w) + 1)); \
	  for target in $$targets; do \
	    TERCET_CPU_TARGET=$$target python tests/python/programs.py cpu $$seed $$count || exit; \
	    seed=$$((seed + count)); done; \
	  for gpu in $$(python -c 'import tercet; print(*tercet.devices()[1:])'); do \
	    python tests/python/programs.py $$gpu $(SEED) $(PROGRAMS) --seconds 150 || exit; done; done

# These build Tercet several times over, as other projects would.
test-install: build wheel
	python -m pytest -q -o faulthandler_timeout=0 tests/install

sanitize-address sanitize-thread: sanitize-%: build-%
	ctest --preset $* --parallel $(JOBS)

# This needs a card, and the toolkit's compute-sanitizer. The tests provoke errors of the driver.
# The tool hangs in a death test's child, and deadlocks when several threads load kernels at once.
sanitize-cuda: build
	for tool in memcheck racecheck; do for tests in api_tests backend_tests; do \
	  TERCET_TEST_DEVICES=cuda compute-sanitizer --tool $$tool --report-api-errors no \
	    --target-processes application-only --error-exitcode 1 $(BUILD)/bin/$$tests \
	    --gtest_brief=1 --gtest_filter='-Threads.*:*.Threads*:*ManyThreads' || exit; done; done

fuzz: build-address
	tests/fuzz/run.sh $(FUZZ_SECONDS) $(JOBS)

build-address build-thread: build-%: $(CONDA)/.ready
	cmake --preset $* --log-level=NOTICE
	cmake --build --preset $* --parallel $(JOBS)

build: configure
	cmake --build --preset default --parallel $(JOBS)
	echo $(BUILD)/python > "$$(python -c 'import site; print(site.getsitepackages()[0])')/tercet.pth"

configure: $(CONDA)/.ready
	cmake --preset default --log-level=NOTICE

lint: build
	tools/lint.sh $(JOBS)

format: $(CONDA)/.ready
	git ls-files -co --exclude-standard '*.cpp' '*.hpp' '*.cu' | xargs clang-format -i
	ruff check --fix-only --quiet
	ruff format --quiet

wheel: $(CONDA)/.ready
	python/build_wheel.sh

bench: build $(PEERS)/.ready
	PATH="$(PEERS)/bin:$$PATH" PYTHONPATH=$(BUILD)/python python bench/run.py $(DEVICE) $(OPTIONS)

docs: build $(DOCS)/.ready
	$(DOCS)/bin/sphinx-build --quiet --fail-on-warning docs/reference build/docs
	$(DOCS)/bin/doxygen docs/reference/Doxyfile

clean:
	rm -rf build dist

$(CONDA)/.ready: environment.yml
$(PEERS)/.ready: bench/environment.yml
$(DOCS)/.ready: docs/reference/environment.yml
$(CONDA)/.ready $(PEERS)/.ready $(DOCS)/.ready: | $(MICROMAMBA)
	$(MICROMAMBA) $(if $(wildcard $(@D)/conda-meta),install,create) --yes --quiet --prefix $(@D) --file $^
	touch $@

$(CURDIR)/build/micromamba/micromamba:
	mkdir -p $(@D)
	curl -fsSL https://micro.mamba.pm/install.sh -o $(@D)/install.sh
	BIN_FOLDER=$(@D) INIT_YES=no CONDA_FORGE_YES=no bash $(@D)/install.sh </dev/null
