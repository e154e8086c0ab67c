# The WebAssembly modules. See docs/internals/webassembly.md.

# Emscripten and the built libraries are kept here. Several checkouts can share one such folder.
WASM_CACHE ?= $(BUILD)/wasm-cache
WASM_CFLAGS ?= -O2
# Such as `ccache`.
WASM_CCACHE ?=
EMSCRIPTEN_VERSION := 4.0.9
EMCC := $(or $(shell command -v emcc),$(abspath $(WASM_CACHE))/emscripten/bin/emcc)
WITH_EMCC = PATH="$(dir $(EMCC)):$$PATH"

WASM := $(BUILD)/wasm
WASM_PACKAGES := cjson hdf5 libjpeg-turbo libpng1.6 libzip pcre2 protobuf-c zlib
# Without these, the first link would build C++, OpenGL and sound libraries too.
WASM_C_ONLY := -sDEFAULT_TO_CXX=0 -sAUTO_NATIVE_LIBRARIES=0 -sAUTO_JS_LIBRARIES=0

# The toolchain and the libraries.

$(EMCC):
	$(call conda_install,$(@:/bin/emcc=),emscripten=$(EMSCRIPTEN_VERSION))

# Starting emcc takes longer than compiling a small file, so files are compiled by its clang.
$(WASM_CACHE)/compiler: | $(EMCC)
	@mkdir -p $(@D)
	$(Q)export $(WITH_EMCC) && folder=$$(em-config LLVM_ROOT) && flags=$$(emcc --cflags -msimd128) && \
		echo "$$folder/clang $$flags" > $@

$(WASM_CACHE)/src/ready:
	$(Q)packaging/wasm/fetch-sources.sh $(@D) $(WASM_PACKAGES)
	@touch $@

WASM_LIBRARIES_MAKE = $(WITH_EMCC) $(MAKE) -C $(WASM_CACHE) -f $(CURDIR)/packaging/wasm/libraries.mk \
	CCACHE='$(WASM_CCACHE)' LINK_FLAGS='$(WASM_C_ONLY)'

$(WASM_CACHE)/include/ready: $(WASM_CACHE)/src/ready $(WASM_CACHE)/compiler
	+$(Q)$(WASM_LIBRARIES_MAKE) include/ready

$(WASM_CACHE)/libraries.a: $(WASM_CACHE)/include/ready packaging/wasm/libraries.mk
	+$(call say,MAKE,$@) $(WASM_LIBRARIES_MAKE)

# The objects.

wasm_objects = $(patsubst %.c,$(WASM)/%.o,$(1))
HDF5_SCANNER := $(call wasm_objects,src/formats/containers/hdf5_scan.c packaging/wasm/hdf5_main.c)
RELAXED_SIMD := $(call wasm_objects,src/ops/gemm/microkernels_relaxed.c)
WASM_PROGRAM := $(call wasm_objects,$(wildcard src/cli/*.c) packaging/wasm/node_system.c) $(RELAXED_SIMD)
WASM_LIBRARY := $(filter-out $(HDF5_SCANNER) $(WASM_PROGRAM),$(call wasm_objects,$(SOURCES))) \
	$(PROTO_SOURCES:$(BUILD)/%.c=$(WASM)/%.o)
WASM_FLAGS = $(filter-out -fPIC,$(LANGUAGE)) -Iinclude -Isrc -I$(BUILD)/gen \
	-DTF2JS_VERSION='"$(VERSION)"' -Ipackaging/wasm/include -isystem $(WASM_CACHE)/include \
	$(patsubst %,-DHAVE_%,JPEG PNG ZIP PCRE2 HDF5) -DHDF5_LINKED
WASM_COMPILE = $(WASM_CCACHE) $(strip $(file < $(WASM_CACHE)/compiler)) $(WASM_FLAGS) $(WARNINGS) $(WASM_CFLAGS) -MMD -MP

$(RELAXED_SIMD): WASM_FLAGS += -mrelaxed-simd

$(WASM)/%.o: %.c $(WASM_CACHE)/include/ready | generated
	@mkdir -p $(@D)
	$(call say,EMCC,$<) $(WASM_COMPILE) -c -o $@ $<

$(WASM)/gen/%.o: $(BUILD)/gen/%.c $(WASM_CACHE)/include/ready | generated
	@mkdir -p $(@D)
	$(call say,EMCC,$<) $(WASM_COMPILE) -c -o $@ $<

$(WASM)/libtf2js.a: $(WASM_LIBRARY)
	@rm -f $@
	$(call say,AR,$@) $(WITH_EMCC) emar qcs $@ $^

-include $(patsubst %.o,%.d,$(WASM_LIBRARY) $(WASM_PROGRAM) $(HDF5_SCANNER))

# The modules: one for Node with the program in it, one for a page's worker, and the HDF5 scanner.

comma := ,
exported = $(subst $() ,$(comma),$(strip $(1)))
WASM_API := $(patsubst %,_tf2js_%,new set convert check verify inspect report option_at cancel abandon \
	on_diagnostic on_progress on_spelling on_out_of_memory out_of_memory) _malloc
# Above -O1, the link would need a newer Binaryen than conda-forge gives Emscripten.
WASM_LINK = $(call say,LINK,$@) $(WITH_EMCC) emcc -O1 -Wno-version-check $(WASM_C_ONLY) $(WASM_LDFLAGS) -o $@ \
	$(filter %.o %.a,$^) -sALLOW_MEMORY_GROWTH -sMAXIMUM_MEMORY=4GB -sSTACK_SIZE=8MB
WASM_HOSTED := --js-library packaging/wasm/host.js -sEXPORT_ES6 -sALLOW_TABLE_GROWTH -sINVOKE_RUN=0 -sDYNAMIC_EXECUTION=0
WASM_HELPERS := FS HEAPU32 addFunction stringToNewUTF8 UTF8ToString
WASM_INPUTS := $(WASM)/libtf2js.a $(WASM_CACHE)/libraries.a packaging/wasm/host.js

# The first link builds Emscripten's C library, and the others wait for it.
$(WASM)/hdf5.wasm: $(HDF5_SCANNER) $(WASM)/libtf2js.a $(WASM_CACHE)/libraries.a
	$(WASM_LINK) --no-entry -sEXPORTED_FUNCTIONS=_scan,_malloc

$(WASM)/tf2js-node.mjs: $(WASM_PROGRAM) $(WASM_INPUTS) | $(WASM)/hdf5.wasm
	$(WASM_LINK) $(WASM_HOSTED) -sENVIRONMENT=node -sNODERAWFS -sEXIT_RUNTIME -sINITIAL_MEMORY=256MB \
		-sEXPORTED_FUNCTIONS=$(call exported,$(WASM_API) _main _raise) \
		-sEXPORTED_RUNTIME_METHODS=$(call exported,$(WASM_HELPERS) ENV ERRNO_CODES callMain)

$(WASM)/tf2js-page.mjs: $(WASM_INPUTS) | $(WASM)/hdf5.wasm
	$(WASM_LINK) $(WASM_HOSTED) --no-entry -sENVIRONMENT=worker \
		-sEXPORTED_FUNCTIONS=$(call exported,$(WASM_API)) \
		-sEXPORTED_RUNTIME_METHODS=$(call exported,$(WASM_HELPERS))
