# A first conversion, of a model that still has its optimizer, dropout and training switch.

.PHONY: demo

demo: $(BUILD)/tf2js ## Convert the model in testdata/demo into build/demo
	$(BUILD)/tf2js convert testdata/demo/shapes.pb $(BUILD)/demo
	$(BUILD)/tf2js check $(BUILD)/demo

# The part of the docs that the program writes.

.PHONY: docs

docs: $(BUILD)/tf2js ## Write the table at the end of docs/reference/ops.md again
	sed '/^| Op | Executed/,$$d' docs/reference/ops.md > $(BUILD)/ops.md
	$(BUILD)/tf2js ops --markdown >> $(BUILD)/ops.md
	mv $(BUILD)/ops.md docs/reference/ops.md

# Benchmarks, beside TensorFlow and tensorflowjs_converter where those are installed.

MODELS ?= build/models
PYTHON ?= python3
INCUMBENT ?= tensorflowjs_converter

.PHONY: bench bench-models

bench: $(BUILD)/tf2js node_modules ## Measure speed and memory; PARTS="copy scale" picks some
	TF2JS=$(BUILD)/tf2js MODELS=$(MODELS) PYTHON=$(PYTHON) INCUMBENT=$(INCUMBENT) \
		node bench/all.mjs $(PARTS)

bench-models: ## Make the benchmark's models, with TensorFlow
	$(PYTHON) -B bench/make_models.py $(MODELS)

# Other compilers, libraries and machines. These take minutes, so .ci/run leaves them out.

OPTIONAL_LIBRARIES := libjpeg libpng libzip epoxy hdf5 libpcre2-8
OPTIONAL_OBJECTS = $(patsubst %.c,%.o,$(shell grep -l HAVE_ $(SOURCES)))
STRICT := WERROR=1 CFLAGS=-O0

.PHONY: test-clang test-without test-aarch64 test-packages

test-clang: ## Build with clang, without warnings, and convert the demo
	$(MAKE) BUILD=build/clang CC=clang $(STRICT) demo build/clang/unit

test-without: ## The same without the optional libraries
	$(MAKE) BUILD=build/without WITHOUT='$(OPTIONAL_LIBRARIES)' $(STRICT) demo
	set -e; for library in $(OPTIONAL_LIBRARIES); do \
		$(MAKE) BUILD=build/without/$$library WITHOUT=$$library $(STRICT) \
			$(OPTIONAL_OBJECTS:%=build/without/$$library/%); \
	done

test-aarch64: ## As root: cross-compile in a Debian root, and run the Check tests under qemu-user
	packaging/test-aarch64.sh

test-packages: dist ## As root: try the .deb, the tarball and a fresh clone in minimal Debian roots
	packaging/test-packages.sh $(DIST)
