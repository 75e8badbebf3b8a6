# Every target installs what it needs first. docs/development.md describes them.

PYTHON ?= python3
PROFILE ?= quick
# More arguments for `iobench bench`, `conform` or `gate`, such as ARGS='--runtime my.toml'.
ARGS ?=
# What `make gate` compares the working tree with.
BASE ?= main
# How many processes the tests run in; 0 for a debugger.
JOBS ?= logical
# What `make report` reads.
FILES ?= $(wildcard results/runs/*.jsonl)

BIN := .venv/bin
IOBENCH := $(BIN)/iobench
# A file's tests share their builds and runs, so each file stays in one process.
PYTEST := $(BIN)/python -m pytest --numprocesses $(JOBS) --maxprocesses 4 \
  --dist loadfile --no-loadscope-reorder
RUN := results/runs/$(shell date -u +%Y%m%dT%H%M%SZ)

# Modules are compiled at their first use. Unless that is kept, each command starts seconds later.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: setup bench-all bench-search conform gate report test test-full lint format docs
.DELETE_ON_ERROR:
.NOTPARALLEL:

setup: $(IOBENCH)
	@sh harness/install-fio.sh

$(IOBENCH): pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
	  { echo 'iobench needs Python 3.11 or later. Name one: make PYTHON=python3.11' >&2; exit 2; }
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --no-compile --editable '.[dev]'
	@touch $@

# Status 1 says that a cell failed. That is a result: report it, then pass the status on.
bench-all: setup
	$(IOBENCH) bench --profile $(PROFILE) --out $(RUN)-bench.jsonl $(ARGS); status=$$?; \
	test $$status -le 1 && \
	$(IOBENCH) report $(RUN)-bench.jsonl --out results --notebooks analysis/notebooks && \
	exit $$status

# The last line gives the number of schedules, and the seconds that they took.
bench-search: setup
	$(IOBENCH) test examples/overdraft.zig --runtime chaos --filter 'one lock' --budget 10s

conform: setup
	$(IOBENCH) conform --out $(RUN)-conform.jsonl $(ARGS)

# A branch's name may hold anything, so it reaches the shell as a variable and not as text.
unexport BASE
gate: export GATE_BASE := $(value BASE)
gate: setup
	$(IOBENCH) gate --base "$$GATE_BASE" --out $(subst /runs/,/gates/,$(RUN)).jsonl $(ARGS)

report: setup
	@test -n '$(FILES)' || { echo 'No results yet: run `make bench-all`, or give FILES=.' >&2; exit 2; }
	$(IOBENCH) report $(FILES) --out results

test: setup lint
	$(PYTEST) -m 'not full'

test-full: setup lint
	@sh harness/install-emulators.sh
	$(PYTEST)

# Zig 0.16 alone formats: 0.17 rewrites some builtins into ones that 0.16 cannot parse.
ZIG_FMT := $(BIN)/python -m ziglang fmt
ZIG_SOURCES = $(shell find . \( -name '.?*' -o -name zig-pkg -o -name results \) -prune \
  -o \( -name '*.zig' -o -name '*.zon' \) -print)

lint: $(IOBENCH)
	@echo 'zig fmt --check'; $(ZIG_FMT) --check $(ZIG_SOURCES)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

format: setup
	@$(ZIG_FMT) $(ZIG_SOURCES)
	$(BIN)/ruff format
	if command -v gofmt >/dev/null; then gofmt -w runtimes/reference/go; fi
	if command -v cargo >/dev/null; then cd runtimes/reference/tokio && cargo fmt; fi

docs: setup
	$(BIN)/python harness/command_reference.py > docs/commands.md
