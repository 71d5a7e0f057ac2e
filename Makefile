# `make demo` and `make test` install all that they need. Apart from Debian's packages, everything
# goes under build/.

RAY ?= latest
TESTS ?= $(if $(filter 2.39.%,$(RAY)),tests/old_ray,tests --ignore=tests/old_ray)
VENV := build/venv-$(RAY)
PYTHON := $(VENV)/bin/python

export CCACHE_DIR ?= $(CURDIR)/build/ccache
export PYTHONPATH := $(CURDIR)/tests

.PHONY: build packages venv demo test unit-test bench lint format reference clean

build: build/release/build.ninja
	cmake --build --preset release --target rayscope --parallel $$(nproc)

packages:
	@scripts/install-system-packages

build/release/build.ninja: | packages
	cmake --preset release

venv: | packages
	@scripts/make-venv $(VENV) $(RAY)

demo: build venv
	$(PYTHON) examples/demo.py

unit-test: build
	cmake --build --preset release --parallel $$(nproc)
	build/release/tests/unit/unit_tests --gtest_brief=1

test: unit-test venv
	$(PYTHON) -m pytest $(TESTS)

bench: build venv
	$(PYTHON) -m bench $(BENCH)

lint: build venv
	@scripts/lint $(VENV)

format: venv
	clang-format-22 -i $$(find src tests/unit -name '*.cc' -o -name '*.h')
	$(VENV)/bin/ruff format
	$(VENV)/bin/ruff check --fix

reference: build venv
	$(PYTHON) scripts/generate_reference.py

clean:
	rm -rf build
