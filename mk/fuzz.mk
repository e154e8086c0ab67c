# libFuzzer, under ASan and UBSan. See tests/fuzz/README.md.

FUZZ_TARGETS ?= graph_def saved_model text_format checkpoint model_json npy tfrecord keras onnx tflite kernels passes
FUZZ_SECONDS ?= 600
FUZZ_CC ?= clang
FUZZ := BUILD=build/fuzz CC='$(FUZZ_CC)' CFLAGS='-O1 -gline-tables-only' \
	VARIANT_FLAGS='-fsanitize=address,undefined,fuzzer-no-link -fno-omit-frame-pointer'
fuzz_objects = $(patsubst %,$(BUILD)/tests/fuzz/%.o,bundle seal targets $(1))

.PHONY: fuzz fuzzer fuzz-seeds

$(BUILD)/unit: $(call fuzz_objects)

$(BUILD)/fuzzer: $(call fuzz_objects,fuzzer mutate_text mutate_wire) $(OBJECTS)
	$(call say,LINK,$@) $(LINK) -fsanitize=fuzzer -o $@ $^ $(LIBRARY_LIBS)

# What the mutators themselves cover is no guide, and measuring it is slow.
$(filter-out %/targets.o,$(call fuzz_objects,fuzzer mutate_text mutate_wire)): override VARIANT_FLAGS :=

$(BUILD)/seeds: $(call fuzz_objects,seeds excerpt) $(OBJECTS)
	$(call say,LINK,$@) $(LINK) -o $@ $^ $(LIBRARY_LIBS)

fuzzer:
	$(Q)$(MAKE) $(FUZZ) build/fuzz/fuzzer

fuzz-seeds: $(BUILD)/seeds
	@mkdir -p build/fuzz/corpus
	$(Q)$< build/fuzz/corpus > build/fuzz/seeds.log 2>&1 || { tail -n 1 build/fuzz/seeds.log; false; }

fuzz: $(patsubst fuzz-keras,fuzz-keras-config,$(FUZZ_TARGETS:%=fuzz-%)) ## Fuzz each parser, the passes and the kernels for ten minutes

fuzz-%: fuzzer fuzz-seeds
	@tests/fuzz/run.sh $(*:keras-config=keras) $(FUZZ_SECONDS)

# Random models against real Keras. PYTHON must have TensorFlow, Keras 3 and tf_keras.
# oneDNN is off, since its Einsum gives wrong results for some shapes.
FUZZ_MODELS ?= 1500
FUZZ_SEED ?= 0

.PHONY: fuzz-keras fuzz-keras-2 fuzz-keras-3

fuzz-keras: fuzz-keras-2 fuzz-keras-3 ## Compare random Keras models with their conversions

fuzz-keras-2 fuzz-keras-3: fuzz-keras-%: $(BUILD)/tf2js
	$(Q)TF_CPP_MIN_LOG_LEVEL=3 TF_ENABLE_ONEDNN_OPTS=0 $(PYTHON) -B tests/fuzz/keras/fuzz.py --keras $* --program $< \
		--seed $(FUZZ_SEED) --count $(FUZZ_MODELS)

-include $(wildcard $(BUILD)/tests/fuzz/*.d)
