# A first conversion, of a model that still has its optimizer, dropout and training switch.

.PHONY: demo

demo: $(BUILD)/tf2js ## Convert the model in testdata/demo into build/demo
	$(BUILD)/tf2js convert testdata/demo/shapes.pb $(BUILD)/demo
	$(BUILD)/tf2js check $(BUILD)/demo
