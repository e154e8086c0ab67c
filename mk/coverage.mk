# Line coverage of src/ by the tests that need no browser. It needs gcc and its gcov.

LEAST_COVERAGE := 90
COVERAGE := BUILD=build/coverage CFLAGS=-O0 VARIANT_FLAGS='--coverage -fprofile-update=prefer-atomic'

.PHONY: coverage

coverage: ## Measure the line coverage of src/, and fail under 90%
	$(MAKE) $(COVERAGE) all build/coverage/unit
	find build/coverage -name '*.gcda' -delete
	$(MAKE) $(COVERAGE) test
	@scripts/coverage.sh $(LEAST_COVERAGE) $(SOURCES:%.c=build/coverage/%.o)
