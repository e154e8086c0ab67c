# Formatting, linters and type checkers. `make -j lint` runs them side by side.

C_FILES := $(sort $(shell find include src examples tests bench packaging -name '*.[ch]' 2>/dev/null))
PYTHON_FILES := $(sort $(shell find python packaging testdata bench tests/advice tests/fuzz/keras -name '*.py' 2>/dev/null))
TIDY_STAMPS := $(patsubst %.c,$(BUILD)/tidy/%.ok,$(filter %.c,$(C_FILES)))
$(addprefix $(BUILD)/tidy/packaging/wasm/,hdf5_main.ok runtime/system.ok): PROJECT_FLAGS += -D__EMSCRIPTEN__

.PHONY: lint lint-format lint-includes lint-python lint-js lint-actions format

lint: lint-format lint-includes lint-python lint-js lint-actions $(TIDY_STAMPS) ## Run the linters and type checkers

lint-format:
	@clang-format --dry-run --Werror $(C_FILES)

lint-includes:
	scripts/check-sources.sh

lint-python:
	$(call say,FLAKE8,*.py) flake8 $(PYTHON_FILES) tests/packages tests/sweep
	$(call say,MYPY,*.py) mypy --cache-dir=$(BUILD)/mypy $(PYTHON_FILES)

lint-js: node_modules
	npx eslint .
	npx tsc --project web
	npx tsc --project js

# The workflow uses the Action, so actionlint reads that too.
ACTIONLINT := $(or $(shell command -v actionlint),$(BUILD)/actionlint/bin/actionlint)

$(BUILD)/actionlint/bin/actionlint:
	$(call conda_install,$(BUILD)/actionlint,actionlint)

lint-actions: $(ACTIONLINT)
	$< .github/workflows/*.yml
	shellcheck packaging/action.sh

$(BUILD)/tidy/%.ok: %.c .clang-tidy $(filter %.h,$(C_FILES)) | generated
	@mkdir -p $(@D)
	$(call say,TIDY,$<) clang-tidy --quiet $< -- $(PROJECT_FLAGS) 2> $@.log || { cat $@.log; false; }
	@touch $@

format: ## Format the C sources
	$(Q)clang-format -i $(C_FILES)
