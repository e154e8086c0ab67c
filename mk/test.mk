# The tests that drive the program, and real TF.js, from Node.

CASES = TF2JS=$(BUILD)/tf2js node tests/tfjs/cases.mjs
# Compiling shaders is slow, and the large Keras models need none that the other cases lack.
SHADER_CASES ?= ^(?!keras/)
NODE_TEST = TF2JS=$(BUILD)/tf2js node --test --test-reporter=spec

.PHONY: test test-cli test-tfjs test-gl test-browser test-webgl test-pages

node_modules: package.json package-lock.json
	npm ci --no-audit --no-fund --ignore-scripts
	@touch $@

test: test-unit test-cli test-tfjs test-gl ## Run every test that needs no browser

test-cli: $(BUILD)/tf2js node_modules
	$(NODE_TEST) tests/cli/*.test.mjs

test-tfjs: $(BUILD)/tf2js node_modules
	$(CASES) --on converted-cpu,tfjs-cpu,tfjs-wasm

# Nearly all of the time goes into compiling shaders, so llvmpipe is told not to optimize them.
test-gl: $(BUILD)/tf2js node_modules
	GALLIVM_PERF=nopt $(CASES) --on source-gl --match '$(SHADER_CASES)'

test-browser: test-webgl test-pages ## Run TF.js's webgl back end and the loader in headless Chromium

test-webgl: $(BUILD)/tf2js node_modules
	$(CASES) --on tfjs-webgl --match '$(SHADER_CASES)'

test-pages: $(BUILD)/tf2js node_modules
	$(NODE_TEST) tests/browser/*.test.mjs
