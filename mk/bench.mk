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
