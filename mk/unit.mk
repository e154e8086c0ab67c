# The Check tests: one program, with a suite for each tests/unit/*_test.c.

UNIT_SOURCES := $(sort $(shell find tests/unit -name "*.c"))
UNIT_OBJECTS := $(UNIT_SOURCES:%.c=$(BUILD)/%.o)
SANITIZE := BUILD=build/sanitize CFLAGS='-O1 -g1' \
	VARIANT_FLAGS='-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer'

.PHONY: test-unit sanitize test-sanitize

$(BUILD)/unit: $(UNIT_OBJECTS) $(OBJECTS)
	$(LINK) -o $@ $^ $(LIBRARY_LIBS) $(shell $(PKG_CONFIG) --libs check)

test-unit: $(BUILD)/unit $(BUILD)/tf2js ## Run the Check tests; CK_RUN_SUITE=name picks one suite
	TF2JS=$(BUILD)/tf2js $(RUN_WITH) $(BUILD)/unit

sanitize: ## Build build/sanitize/tf2js with ASan and UBSan
	$(MAKE) $(SANITIZE) all

test-sanitize: ## Run the Check tests under ASan and UBSan
	$(MAKE) $(SANITIZE) test-unit

-include $(UNIT_OBJECTS:.o=.d)
