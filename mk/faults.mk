# The library with which tests/cli/faults.test.mjs makes calls fail. That test builds it.

$(BUILD)/inject_faults.so: tests/cli/inject_faults.c
	@mkdir -p $(@D)
	$(CC) -std=c11 $(WARNINGS) -O1 -shared -fPIC -o $@ $< -ldl

.PHONY: test-faults
test-faults: $(BUILD)/tf2js ## Fail every write, rename and allocation of a conversion in turn
	EVERY_FAULT=1 TF2JS=$(BUILD)/tf2js node --test tests/cli/faults.test.mjs
