# `make` builds build/tf2js. `make help` lists the other targets, which are in mk/.

AFTER_SETUP := $(filter-out setup,$(MAKECMDGOALS))

ifeq ($(filter setup,$(MAKECMDGOALS)),)
include mk/build.mk
else
# Libraries are looked for as the rules are read, so the other goals need a second make.
.PHONY: $(MAKECMDGOALS)
setup: ## Install missing Debian or Ubuntu packages, as in `make setup demo` or `make setup test`
	@scripts/setup.sh build
	@$(if $(filter test% coverage,$(AFTER_SETUP)),scripts/setup.sh test)
	@$(if $(filter npm runtime wheel% site dist,$(AFTER_SETUP)),scripts/setup.sh packages)
	@$(if $(filter bench,$(AFTER_SETUP)),scripts/setup.sh bench)
	@$(if $(filter lint test-browser test-runtime test-npm test-wheel test-site fuzz,$(AFTER_SETUP)),scripts/setup.sh ci)
	$(if $(AFTER_SETUP),@$(MAKE) --no-print-directory --jobs=$(shell nproc) $(AFTER_SETUP))
$(AFTER_SETUP): setup
	@:
endif
