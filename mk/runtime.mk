# tf2js/runtime: the executor alone, for pages. See docs/internals/runtime.md.

RUNTIME := $(BUILD)/runtime
RUNTIME_OWN := $(wildcard packaging/wasm/runtime/*.c)
# The linker takes from these only what RUNTIME_OWN needs and does not stand in for.
RUNTIME_SHARED := $(filter-out %/op_table.c src/base/os.c src/base/thread.c %/microkernels_relaxed.c, \
	$(filter $(addprefix src/,base/% tensor/% ir/% ops/% exec/% formats/tfjs/% readers/tfjs/% loader/%),$(SOURCES))) \
	$(addprefix src/,formats/base64.c data/image_layout.c data/image_settings.c passes/pass.c passes/prepare.c \
	passes/prepare/bind_tables.c passes/prepare/inline.c passes/control/switches.c)
runtime_objects = $(patsubst %.c,$(RUNTIME)/objects/%.o,$(1))
# The build for relaxed SIMD has these in place of the plain ones.
RUNTIME_RELAXED := $(addprefix $(RUNTIME)/relaxed/src/ops/,gemm/microkernels_relaxed.o elementwise/float_loops.o)

# Where a model's time goes, code is compiled for speed, and elsewhere for size.
RUNTIME_OPTIMIZE := -Oz
$(call runtime_objects,$(addprefix src/,exec/%.c tensor/tensor.c tensor/shape.c $(addprefix ops/,gemm/%.c \
	$(addprefix core/,broadcast.c kernel.c region.c) $(addprefix nn/,conv.c pool.c softmax.c taps.c winograd.c) \
	elementwise/float_loops.c image/resize.c reduce/reduce.c))): RUNTIME_OPTIMIZE := -O2
# Only JavaScript and the linker call their functions.
$(call runtime_objects,$(RUNTIME_OWN)): WARNINGS += -Wno-missing-prototypes

$(RUNTIME)/objects/%.o: %.c $(WASM_CACHE)/include/ready | generated
	@mkdir -p $(@D)
	$(call say,EMCC,$<) $(WASM_COMPILE) $(RUNTIME_OPTIMIZE) -matomics -c -o $@ $<

$(RUNTIME)/relaxed/%.o: %.c $(WASM_CACHE)/include/ready | generated
	@mkdir -p $(@D)
	$(call say,EMCC,$<) $(WASM_COMPILE) -O2 -matomics -mrelaxed-simd -c -o $@ $<

-include $(patsubst %.o,%.d,$(call runtime_objects,$(RUNTIME_OWN) $(RUNTIME_SHARED)) $(RUNTIME_RELAXED))

$(RUNTIME)/shared.a: $(call runtime_objects,$(RUNTIME_SHARED))
	@rm -f $@
	$(call say,AR,$@) $(WITH_EMCC) emar qcs $@ $^

RUNTIME_WRAPPED := malloc calloc realloc posix_memalign free path_links_outside \
	$(addprefix pthread_,mutex_lock mutex_unlock cond_wait cond_signal cond_broadcast)
RUNTIME_LDFLAGS ?= --strip-all

# It is linked without Emscripten's JavaScript. hdf5.wasm's link has built the C library.
$(RUNTIME)/relaxed.wasm: $(RUNTIME_RELAXED)
$(RUNTIME)/simd.wasm $(RUNTIME)/relaxed.wasm: $(call runtime_objects,$(RUNTIME_OWN)) $(RUNTIME)/shared.a \
		$(WASM_CACHE)/libraries.a | $(WASM)/hdf5.wasm
	$(call say,LINK,$@) export $(WITH_EMCC) && $$(em-config LLVM_ROOT)/wasm-ld -o $@ $(filter %.o,$^) $(filter %.a,$^) $(RUNTIME_LDFLAGS) \
		-L$$(em-config CACHE)/sysroot/lib/wasm32-emscripten -lc -ldlmalloc -lcompiler_rt -lstubs \
		--no-entry --allow-undefined-file=packaging/wasm/runtime/imports.txt --import-memory --shared-memory --no-check-features --max-memory=4294967296 \
		--stack-first -z stack-size=2097152 --export=__stack_pointer --export=__wasm_call_ctors $(RUNTIME_WRAPPED:%=--wrap=%)

$(RUNTIME)/package/simd.mjs $(RUNTIME)/package/relaxed.mjs: $(RUNTIME)/package/%.mjs: $(RUNTIME)/%.wasm
	@mkdir -p $(@D)
	$(call say,GEN,$@) echo "export default '$$(gzip -9nc $< | base64 -w0)';" > $@

$(RUNTIME)/package/index.mjs: $(wildcard web/runtime/*.mjs web/loader/*.mjs)
	@mkdir -p $(@D)
	$(call say,GEN,$@) awk -f scripts/join-modules.awk web/runtime/index.mjs > $@

RUNTIME_FILES := $(addprefix $(RUNTIME)/package/,index.mjs simd.mjs relaxed.mjs)

.PHONY: runtime test-runtime

runtime: $(RUNTIME_FILES) ## Build tf2js/runtime in build/runtime/package

test-runtime: $(BUILD)/tf2js runtime node_modules ## Test tf2js/runtime on every case, in Node and in headless Chromium
	$(CASES) --on converted-runtime --runtime $(RUNTIME)/package/index.mjs
	$(NODE_TEST) tests/runtime/*.test.mjs
