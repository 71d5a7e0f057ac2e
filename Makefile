# `make demo` and `make test` install all that they need. Apart from Debian's packages, everything
# goes under build/, and what can be used again by another checkout goes under CACHE.

# Pinned, so that a release of Ray cannot fail the tests of an unchanged tree. RAY=latest tries one.
RAY ?= 2.61.0
CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/rayscope
TESTS ?= $(if $(filter 2.39.%,$(RAY)),tests/old_ray,tests $(addprefix --ignore=tests/,old_ray chaos alone torch kuberay))
OLDEST_RAY := 2.54.0
RAYS_BETWEEN ?= 2.55.0 2.56.0 2.57.0 2.58.0 2.59.0 2.60.0
# The wire format, the start-up hook, and one run through all that depends on Ray's version.
VERSION_TESTS := tests/test_wire_format.py tests/native/test_shim.py tests/native/test_each_release.py
# The main tests of the State API, the agent, the head and the libraries.
MAIN_TESTS := tests/state/test_beside_ray.py tests/native/test_every_task.py \
  tests/native/test_services.py tests/metrics/test_on_a_cluster.py tests/head/test_rays_clients.py \
  tests/libraries/test_library_facts.py
JOBS ?= 2
FUZZ_SECONDS ?= 30
VENV := build/venv-$(RAY)
PYTHON := $(VENV)/bin/python
PYTEST := $(PYTHON) -m pytest --dist loadgroup \
  --tx "$(JOBS)*popen//python=$(CURDIR)/scripts/isolate $(CURDIR)/$(PYTHON)"

export CCACHE_DIR ?= $(CACHE)/ccache
export UV_CACHE_DIR ?= $(CACHE)/uv
export npm_config_cache ?= $(CACHE)/npm
export PYTHONPATH := $(CURDIR)/tests
export RC_PARAMS ?= seed=9

.PHONY: build build-all packages venv demo test unit-test cluster-test test-oldest-ray test-each-ray \
  test-torch seaweedfs test-s3 test-kuberay chaos soak sanitize fuzz bench lint format reference clean

build: build/release/build.ninja
	cmake --build --preset release --target rayscope --parallel $$(nproc)

packages:
	@scripts/install-system-packages

build/%/build.ninja: | packages
	cmake --preset $*

venv: | packages
	@scripts/make-venv $(VENV) $(RAY)

demo: build venv
	$(PYTHON) examples/demo.py

build-all: build/release/build.ninja
	cmake --build --preset release --parallel $$(nproc)

unit-test: build-all
	build/release/tests/unit/unit_tests --gtest_brief=1

cluster-test: build-all venv
	$(PYTEST) $(TESTS)

test: unit-test cluster-test
	$(MAKE) cluster-test TESTS=tests/alone JOBS=1

# PyTorch takes several gigabytes, so it gets an environment of its own, and CI leaves it out.
test-torch: build
	@scripts/make-venv build/venv-torch $(RAY) torch
	$(MAKE) cluster-test VENV=build/venv-torch TESTS=tests/torch JOBS=1

seaweedfs:
	@scripts/install-seaweedfs

test-s3: seaweedfs
	RAYSCOPE_TEST_S3=seaweedfs $(MAKE) cluster-test TESTS=tests/archive

test-kuberay:
	GOMODCACHE=$(CACHE)/go/modules GOCACHE=$(CACHE)/go/build scripts/build-kuberay-checks
	$(MAKE) cluster-test TESTS=tests/kuberay JOBS=1

test-oldest-ray:
	$(MAKE) cluster-test RAY=$(OLDEST_RAY) TESTS="$(VERSION_TESTS) $(MAIN_TESTS) -k 'not [token]'"

test-each-ray:
	for ray in $(RAYS_BETWEEN); do \
	  $(MAKE) cluster-test RAY=$$ray TESTS="$(VERSION_TESTS)" || exit; \
	done

chaos: build venv
	$(PYTHON) -m pytest tests/chaos

soak: build venv
	$(PYTHON) -m pytest -s tests/chaos/soak.py

# The test of a crash during migration starts threads in a forked child.
sanitize: export TSAN_OPTIONS := halt_on_error=1 die_after_fork=0 suppressions=$(CURDIR)/tests/unit/tsan.supp
sanitize: build/sanitize/build.ninja build/tsan/build.ninja
	for preset in sanitize tsan; do \
	  cmake --build --preset $$preset --target unit_tests --parallel $$(nproc) && \
	  build/$$preset/tests/unit/unit_tests --gtest_brief=1 || exit; \
	done

fuzz: build/sanitize/build.ninja
	cmake --build --preset sanitize --target fuzzer --parallel $$(nproc)
	scripts/fuzz $(FUZZ_SECONDS) $(FUZZ)

bench: build venv seaweedfs
	cmake --build --preset release --target simulated_cluster --parallel $$(nproc)
	$(PYTHON) -m bench $(BENCH)

lint: build-all venv
	@scripts/lint $(VENV) $(CACHE)

format: venv
	clang-format-22 -i $$(find src bench tests -name '*.cc' -o -name '*.h')
	$(VENV)/bin/ruff format
	$(VENV)/bin/ruff check --fix

reference: build venv
	$(PYTHON) scripts/generate_reference.py

clean:
	rm -rf build
