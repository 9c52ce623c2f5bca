# Each target sets up what it needs, in .venv* and .tools. It takes Python 3.10 or later, and the trainers 3.11 or 3.12.
PYTHON ?= python3
DATA ?= ../shared/data
FILES ?= $(addprefix $(DATA)/,math.jsonl.gz think_answer.jsonl.gz labelled.jsonl.gz)

RELEASED := 42eb84a
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet
# Without cached bytecode, every process that the tests start would compile sympy or torch again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-quick compiler lint stubs test-integration test-vllm example bench bench-golds bench-costs bench-instructions bench-linearity soak fuzz clean
.PHONY: bench-code-agreement bench-code-speed bench-code-leaks bench-code-memory fuzz-code bench-report bench-mixed
.PHONY: bench-company bench-code-cpp bench-code-libraries bench-tool

demo: .venv/.base
	$(BIN)/python examples/demo.py
	$(BIN)/python examples/demo_report.py

test: lint compiler
	$(BIN)/pytest -q --numprocesses=2 --dist=loadfile -m 'not slow'

# `code` compiles C++ with the system's g++. Only root can install it here.
compiler:
	@command -v g++ >/dev/null || { apt-get update -qq && apt-get install -y -qq g++; } \
		|| { echo "The tests need g++. Install it, as with: sudo apt-get install g++"; exit 1; }

test-quick: .venv/.dev
	$(BIN)/pytest -q --quick --numprocesses=2 --dist=loadfile -m 'not slow'

lint: .venv/.dev .venv-protoc/.done
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	proto/generate.sh .venv-protoc/bin/python build/stubs
	diff -r -x __pycache__ build/stubs trainer_client/_proto || { echo "The stubs are stale. Run: make stubs"; exit 1; }

stubs: .venv-protoc/.done
	proto/generate.sh .venv-protoc/bin/python trainer_client/_proto

test-integration: compiler .venv/.dev .venv-trl/.done .venv-verl/.done .venv-swift/.done .tools/.done
	$(BIN)/pytest -q --numprocesses=2 --dist=loadfile -m slow
	$(BIN)/pytest -q --timeout=600 --durations=10 tests/integration/test_*.py

# VLLM is a virtual environment that has vLLM, or a folder that holds one as `venv`. Nothing is installed into it.
VLLM_PYTHON = $(firstword $(wildcard $(VLLM)/bin/python $(VLLM)/venv/bin/python))

test-vllm: .venv/.dev
	@test -n "$(VLLM)" && $(or $(VLLM_PYTHON),false) -c 'import importlib.metadata as m; m.version("vllm")' 2>/dev/null \
		|| { echo "vLLM was not found. Run: make test-vllm VLLM=FOLDER, with a virtual environment that has it."; exit 1; }
	@command -v prometheus >/dev/null || { echo "Prometheus was not found. Run: apt-get install prometheus"; exit 1; }
	$(VLLM_PYTHON) -m venv --without-pip .venv-vllm
	$(VLLM_PYTHON) -c 'import site; print("import site", *(f"site.addsitedir({p!r})" for p in site.getsitepackages()), sep=";")' \
		> "$$(.venv-vllm/bin/python -c 'import site; print(site.getsitepackages()[0])')/vllm.pth"
	$(BIN)/pip --python .venv-vllm install --quiet -e '.[trl,deepspeed]'
	.venv-vllm/bin/python tests/vllm/models.py build/vllm
	tests/vllm/offline $(BIN)/pytest -q --timeout=900 --durations=10 tests/vllm/test_*.py $(FLAGS)

example: .venv-trl/.done
	OMP_NUM_THREADS=1 .venv-trl/bin/python examples/quickstart.py

bench: .venv/.dev .venv-trl/.done .venv-verl/.done
	$(BIN)/python -m benchmarks.peers $(FILES) $(FLAGS) --trl .venv-trl/bin/python --verl .venv-verl/bin/python \
		--chart docs/images/speed.png

bench-golds: .venv/.dev
	$(BIN)/python -m benchmarks.golds $(DATA)/golds.jsonl.gz

bench-costs: .venv/.dev .venv-released/.done
	$(BIN)/python -m benchmarks.costs
	$(BIN)/python -m benchmarks.shapes

bench-instructions: .venv/.dev
	$(BIN)/python -m benchmarks.instructions $(DATA)/instructions.jsonl.gz

bench-mixed: .venv/.dev
	$(BIN)/python -m benchmarks.mixed $(DATA)/math.jsonl.gz

bench-linearity: .venv/.dev
	$(BIN)/python -m benchmarks.linearity

bench-code-agreement: .venv/.dev
	$(BIN)/python -m benchmarks.code_agreement $(DATA)/code.jsonl.gz

bench-code-speed: .venv/.dev .venv-verl/.done
	$(BIN)/python -m benchmarks.code_speed $(DATA)/code.jsonl.gz $(FLAGS) --verl .venv-verl/bin/python

bench-code-leaks: .venv/.dev
	$(BIN)/python -m benchmarks.code_leaks

bench-code-memory: .venv/.dev
	$(BIN)/python -m benchmarks.code_memory

bench-code-cpp: .venv/.dev compiler
	$(BIN)/python -m benchmarks.code_cpp $(DATA)/cpp.jsonl.gz

bench-code-libraries: .venv/.libraries
	$(BIN)/python -m benchmarks.code_libraries $(DATA)/libraries.jsonl.gz $(FLAGS)

bench-tool: .venv/.libraries
	$(BIN)/python -m benchmarks.tool $(DATA)/cells.jsonl.gz

bench-company: .venv/.dev .venv-released/.done
	$(BIN)/python -m benchmarks.company $(FLAGS)

bench-report: .venv/.dev
	$(BIN)/python -m benchmarks.reporting $(DATA)/math.jsonl.gz
	$(BIN)/python -m benchmarks.trends $(DATA)/math.jsonl.gz

soak: .venv/.dev
	$(BIN)/python -m benchmarks.soak

fuzz: .venv/.dev
	$(BIN)/python -m tests.fuzz 600

fuzz-code: .venv/.dev
	$(BIN)/python -m tests.fuzz_code 600

clean:
	rm -rf .venv .venv-* .tools build outputs

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

.venv/.base: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) -p .venv -c constraints.txt -e .
	touch $@

.venv/.dev: .venv/.base
	$(INSTALL) -p .venv -c constraints.txt -e '.[dev]'
	touch $@

# What the programs in the benchmarks' data import, at the versions that labelled them.
.venv/.libraries: .venv/.dev
	$(INSTALL) -p .venv numpy==2.4.6 pandas==3.1.2 scipy==1.17.1 scikit-learn==1.9.1 matplotlib==3.11.2 seaborn==0.13.2
	touch $@

# Stubs refuse a protobuf older than their generator's, so the generator is old (protobuf 4.25), and kept apart.
# It has no build for Python 3.13.
.venv-protoc/.done: proto/generate.sh | $(BIN)/uv
	$(BIN)/uv venv --quiet --allow-existing --python '>=3.10,<3.13' .venv-protoc
	$(INSTALL) -p .venv-protoc grpcio-tools==1.62.3
	touch $@

# The last release, from this repository's history, for the benchmarks that compare with it.
.venv-released/.done: | $(BIN)/uv
	$(PYTHON) -m venv --without-pip .venv-released
	git archive --prefix=source/ $(RELEASED) | tar -x -C .venv-released
	$(INSTALL) -p .venv-released -c .venv-released/source/constraints.txt .venv-released/source
	touch $@

# The trainers need different versions of trl and transformers. torch comes through pip, whose settings choose its build.
PACKAGES_trl := -c constraints.txt -e '.[trl,deepspeed,ray]' reasoning-gym==0.1.25 'transformers[serving]'
PACKAGES_verl := -e '.[ray]' verl==0.9.1 ray==2.61.0 fastapi uvicorn sandbox-fusion==0.3.7
PACKAGES_swift := -e . ms-swift==4.6.0
OLDER_trl := trl==1.13.0
OLDER_verl := verl==0.6.1
OLDER_swift := ms-swift==3.12.6
# Only OpenRLHF's calling code is needed, and its dependencies need CUDA.
AFTER_verl := $(INSTALL) -p .venv-verl --no-deps openrlhf==0.11.2

.venv-%/.done: pyproject.toml constraints.txt | $(BIN)/uv
	$(PYTHON) -m venv .venv-$*
	.venv-$*/bin/pip install --quiet --no-compile --no-deps torch==2.13.0
	$(INSTALL) -p .venv-$* torch==2.13.0 $(PACKAGES_$*)
	$(AFTER_$*)
	$(INSTALL) -p .venv-$* --no-deps --target .venv-$*/older $(OLDER_$*)
	touch $@

.tools/.done: tests/integration/install-tools.sh
	tests/integration/install-tools.sh .tools
	touch $@
