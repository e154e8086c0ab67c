# The part of the docs that the program writes.

.PHONY: docs

docs: $(BUILD)/tf2js ## Write the table at the end of docs/ops.md again
	sed '/^| Op | Executed/,$$d' docs/ops.md > $(BUILD)/ops.md
	$(BUILD)/tf2js ops --markdown >> $(BUILD)/ops.md
	mv $(BUILD)/ops.md docs/ops.md
