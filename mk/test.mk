# The tests. tests/README.md says what is where.

.PHONY: test
test: test-unit test-cli test-tfjs test-gl ## Run every test that needs no browser

# The Check tests: one program, with a suite for each *_test.c under tests/unit.

UNIT_SOURCES := $(sort $(shell find tests/unit -name "*.c"))
UNIT_OBJECTS := $(UNIT_SOURCES:%.c=$(BUILD)/%.o)
SANITIZE := BUILD=build/sanitize CFLAGS='-O1 -g1' \
	VARIANT_FLAGS='-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer'

.PHONY: test-unit sanitize test-sanitize

$(BUILD)/unit: $(UNIT_OBJECTS) $(OBJECTS)
	$(call say,LINK,$@) $(LINK) -o $@ $^ $(LIBRARY_LIBS) $(shell $(PKG_CONFIG) --libs check)

test-unit: $(BUILD)/unit $(BUILD)/tf2js ## Run the Check tests; CK_RUN_SUITE=name picks one suite
	TF2JS=$(BUILD)/tf2js $(RUN_WITH) $(BUILD)/unit

sanitize: ## Build build/sanitize/tf2js with ASan and UBSan
	$(Q)$(MAKE) $(SANITIZE) all

test-sanitize: ## Run the Check tests under ASan and UBSan
	$(Q)$(MAKE) $(SANITIZE) test-unit

-include $(UNIT_OBJECTS:.o=.d)

# The tests that drive the program, and real TF.js, from Node.

CASES = TF2JS=$(BUILD)/tf2js node tests/tfjs/cases.mjs
# Compiling shaders is slow, and the readers' cases need none that the other cases lack.
SHADER_CASES ?= ^(?!keras/(?!masked_series)|onnx/|tflite/)
NODE_TEST = TF2JS=$(BUILD)/tf2js node --test --test-reporter=spec

.PHONY: test-cli test-tfjs test-gl test-browser test-webgl test-webgpu test-pages

node_modules: package.json package-lock.json
	npm ci --no-audit --no-fund --ignore-scripts
	@touch $@

test-cli: $(BUILD)/tf2js node_modules
	$(NODE_TEST) tests/cli/*.test.mjs

test-tfjs: $(BUILD)/tf2js node_modules
	$(CASES) --on converted-cpu,tfjs-cpu,tfjs-wasm

# Nearly all of the time goes into compiling shaders, so llvmpipe is told not to optimize them.
test-gl: $(BUILD)/tf2js node_modules
	GALLIVM_PERF=nopt $(CASES) --on source-gl --match '$(SHADER_CASES)'

test-browser: test-webgl test-webgpu test-pages ## Run TF.js's GPU back ends and the loader in headless Chromium

test-webgl test-webgpu: test-%: $(BUILD)/tf2js node_modules
	$(CASES) --on tfjs-$* --match '$(SHADER_CASES)'

test-pages: $(BUILD)/tf2js node_modules
	$(NODE_TEST) tests/browser/*.test.mjs

# The library with which tests/cli/faults.test.mjs makes calls fail. That test builds it.

$(BUILD)/inject_faults.so: tests/cli/inject_faults.c
	@mkdir -p $(@D)
	$(call say,CC,$<) $(CC) -std=c11 $(WARNINGS) -O1 -shared -fPIC -o $@ $< -ldl

.PHONY: test-faults
test-faults: $(BUILD)/tf2js ## Fail every write, rename and allocation of a conversion in turn
	EVERY_FAULT=1 TF2JS=$(BUILD)/tf2js node --test tests/cli/faults.test.mjs

# The threaded code under ThreadSanitizer.

THREADS := BUILD=build/threads CFLAGS='-O1 -g1' VARIANT_FLAGS=-fsanitize=thread

.PHONY: test-threads

# With randomized addresses, the sanitizer cannot lay out its memory on recent kernels.
test-threads: node_modules ## Run the threaded code under ThreadSanitizer
	$(Q)$(MAKE) $(THREADS) all
	TF2JS=build/threads/tf2js TSAN_OPTIONS=halt_on_error=1 setarch -R \
		node --test --test-reporter=spec tests/cli/threads.test.mjs

# Line coverage of src/ by the tests that need no browser. It needs gcc and its gcov.

LEAST_COVERAGE := 90
COVERAGE := BUILD=build/coverage CFLAGS=-O0 VARIANT_FLAGS='--coverage -fprofile-update=prefer-atomic'

.PHONY: coverage

coverage: ## Measure the line coverage of src/, and fail under 90%
	$(Q)$(MAKE) $(COVERAGE) all build/coverage/unit
	$(Q)find build/coverage -name '*.gcda' -delete
	$(Q)$(MAKE) $(COVERAGE) test
	@scripts/coverage.sh $(LEAST_COVERAGE) $(SOURCES:%.c=build/coverage/%.o)

# Every op that we write, over dtypes, ranks and sizes. PYTHON must have TensorFlow.

SWEEP_SEED ?= 1
SWEEP_ON ?= tfjs-cpu,tfjs-wasm,tfjs-webgl,tfjs-webgpu

.PHONY: sweep

$(BUILD)/sweep/%: $(wildcard tests/sweep/*.py)
	$(Q)rm -rf $@ && PYTHONPATH=testdata/record TF_CPP_MIN_LOG_LEVEL=3 TF_ENABLE_ONEDNN_OPTS=0 \
		$(PYTHON) -B tests/sweep/sweep.py $@ $*

sweep: $(BUILD)/tf2js $(BUILD)/sweep/$(SWEEP_SEED) node_modules ## Hold each TF.js back end to TensorFlow on generated cases
	$(CASES) --cases $(BUILD)/sweep/$(SWEEP_SEED) --on $(SWEEP_ON)
