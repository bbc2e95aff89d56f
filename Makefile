# Every target sets up what it needs in .venv, from the pins in requirements/.
PYTHON ?= python3
BIN := .venv/bin
TS_CLIENT := tests/mcp/typescript
SOLIDITY := contracts/node_modules/.installed
ARLOCAL := tests/arweave/node/node_modules

.PHONY: demo test lint docs faults bench compare peers pins install dev services contracts slither interface fixtures

demo: install
	$(BIN)/teamlore demo

# The tests start hundreds of processes. Where PYTHONDONTWRITEBYTECODE is set, each would compile the source.
# Three workers keep two cores busy while a test waits for a timer or a time-out.
test: dev services $(TS_CLIENT)/node_modules/.installed $(SOLIDITY) $(ARLOCAL)/.built
	$(BIN)/python -m compileall -q core rewards publisher mcp_server api cli
	$(BIN)/pytest -n 3 --dist worksteal

lint: dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Any finding fails it, unless the source says why that one is harmless. `pragma` only reports that
# OpenZeppelin's files accept more compiler versions than the one that ours pin.
slither: .venv/slither/.installed $(SOLIDITY)
	cd contracts && FOUNDRY_PROFILE=slither PATH="$$(echo "$$PWD"/node_modules/@foundry-rs/forge-*/bin):$$PATH" \
		../.venv/slither/bin/slither . --exclude-dependencies --exclude pragma --fail-pedantic

docs: dev
	$(BIN)/python -m docs.generate

# Both are for a release: see docs/compatibility.md.
interface: dev
	$(BIN)/python -m tests.compatibility.interface

fixtures: dev services
	$(BIN)/python -m tests.compatibility.making

contracts: dev $(SOLIDITY)
	$(BIN)/python -m contracts.compile

faults: dev services $(SOLIDITY)
	$(BIN)/python -m compileall -q core rewards publisher mcp_server api cli faults
	$(BIN)/python -m faults

bench: dev $(SOLIDITY)
	$(BIN)/python -m benchmarks.recall
	$(BIN)/python -m benchmarks.earning
	$(BIN)/python -m benchmarks.crowd
	$(BIN)/python -m benchmarks.spellings
	$(BIN)/python -m benchmarks.digests
	$(BIN)/python -m benchmarks.trails
	$(BIN)/python -m benchmarks.transcripts
	$(BIN)/python -m benchmarks.watch
	$(BIN)/python -m benchmarks.snapshots
	$(BIN)/python -m benchmarks.encryption
	$(BIN)/python -m benchmarks.rewards

# SIZE=full is the one that docs/comparison.md shows.
SIZE ?= quick
compare: dev services peers
	$(BIN)/python -m benchmarks.compare --size $(SIZE)

peers: .venv/peers/.installed
install: .venv/.installed
dev: .venv/.dev-installed

.venv/.installed: pyproject.toml requirements/run.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Teamlore needs Python 3.11 or later. Try: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -r requirements/run.txt
	$(BIN)/python -m pip install --quiet --no-deps --no-build-isolation --editable .
	@touch $@

.venv/.dev-installed: .venv/.installed requirements/dev.txt
	$(BIN)/python -m pip install --quiet -r requirements/dev.txt
	@touch $@

# Its own environment, because it would pull web3 back to 7.
.venv/slither/.installed: requirements/slither.txt | .venv/.installed
	$(PYTHON) -m venv .venv/slither
	.venv/slither/bin/python -m pip install --quiet -r requirements/slither.txt
	@touch $@

# Mem0, MemPalace and Chroma. Mem0's hybrid search needs spaCy's English model, which pip's index lacks.
.venv/peers/.installed: requirements/peers.txt | .venv/.installed
	$(PYTHON) -m venv .venv/peers
	.venv/peers/bin/python -m pip install --quiet -r requirements/peers.txt
	@if command -v micromamba >/dev/null; then \
		micromamba create --quiet --yes --no-deps -p "$$PWD/.venv/peers/spacy" -c conda-forge spacy-model-en_core_web_sm=3.8.0 && \
		cp -R .venv/peers/spacy/en_core_web_sm* .venv/peers/lib/python3*/site-packages/; \
	else \
		.venv/peers/bin/python -m spacy download en_core_web_sm-3.8.0 --direct; \
	fi
	@touch $@

# PostgreSQL with pgvector, Redis, Compose and Caddy. TEST_PROGRAMS names a folder that has them already.
services: dev
	$(BIN)/python -m tests.set_up_services

# Without npm, the suites that need these are skipped by name.
%/node_modules/.installed: %/package-lock.json
	@if command -v npm >/dev/null; then \
		(cd $* && npm ci --ignore-scripts --no-audit --no-fund) && touch $@; \
	fi

# arlocal's SQLite driver, against the headers beside Node, so that nothing is downloaded. Unoptimised, it
# compiles in a quarter of the time. If it does not compile, the tests that need it are skipped by name.
$(ARLOCAL)/.built: $(ARLOCAL)/.installed
	-@if [ -f $< ]; then \
		(cd $(ARLOCAL)/sqlite3 && CFLAGS="-O0 -w" CXXFLAGS="-O0 -w" ../.bin/node-gyp rebuild --jobs=max \
			--loglevel=error --nodedir="$$(node -p 'path.resolve(process.execPath, "../..")')" >/dev/null) && touch $@; \
	fi

# Needs uv. Run it after changing the dependencies in pyproject.toml.
pins:
	uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate pyproject.toml --extra chain --extra encryption --group build -o requirements/run.txt
	uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate pyproject.toml --all-extras --group build --group dev -c requirements/run.txt -o requirements/dev.txt
	echo slither-analyzer | uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate - -o requirements/slither.txt
	printf '%s\n' 'mem0ai[nlp]' fastembed mempalace chromadb | uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate - -o requirements/peers.txt
