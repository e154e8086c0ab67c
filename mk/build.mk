# Compiling and linking. The build prints a short line per file; V=1 shows the commands.

VERSION := 0.1.0
# The shared library's number changes only if its API shrinks, which it never should.
SONAME := libtf2js.so.0
# Each variant of the build has its own folder, such as build/sanitize.
BUILD ?= build
CFLAGS ?= -O2 -g1
PKG_CONFIG ?= pkg-config
PROTOC_C ?= protoc-c
OBJCOPY ?= $(shell $(CC) -print-prog-name=objcopy)

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.PHONY: all clean help generated always

# $(Q) hides a command. $(call say,CC,file) does too, and prints its two words instead.
Q := $(if $(filter 1,$(V)),,@)
SILENT := $(findstring s,$(firstword -$(MAKEFLAGS)))
say = $(Q)$(if $(Q),$(if $(SILENT),,echo '$(1) $(patsubst src/%,%,$(2))';))
MAKEFLAGS += --no-print-directory

# $(call conda_install,FOLDER,PACKAGES), for tools that Debian lacks.
conda_install = $(call say,INSTALL,$(2)) command -v micromamba > /dev/null || \
	{ echo 'Install $(2), or micromamba, with which this build would.' >&2; exit 1; }; \
	micromamba create --yes --quiet --prefix $(abspath $(1)) --override-channels --channel conda-forge $(2)

# Libraries. Each optional one that is present defines HAVE_<NAME>;
# `make WITHOUT="hdf5 epoxy"` leaves some out.

REQUIRED_LIBRARIES := libprotobuf-c libcjson zlib libcrypto
have = $(if $(filter $(1),$(WITHOUT)),,$(shell $(PKG_CONFIG) --exists $(1) 2>/dev/null && echo $(1)))

JPEG := $(call have,libjpeg)
PNG := $(call have,libpng)
ZIP := $(call have,libzip)
EPOXY := $(call have,epoxy)
PCRE2 := $(call have,libpcre2-8)
HDF5 := $(call have,hdf5)

# HDF5 takes longer to load than a small model takes to convert, so it is opened on demand, under
# the name that linking with it would have recorded.
HDF5_FILE := $(if $(HDF5),$(firstword $(wildcard $(shell $(CC) -print-file-name=libhdf5.so) \
	$(patsubst -L%,%/libhdf5.so,$(shell $(PKG_CONFIG) --libs-only-L hdf5)))))
HDF5_SONAME := $(if $(HDF5_FILE),$(shell objdump -p $(HDF5_FILE) | sed -n 's/^ *SONAME *//p'))

LINKED_LIBRARIES := $(strip $(REQUIRED_LIBRARIES) $(JPEG) $(PNG) $(ZIP) $(EPOXY) $(PCRE2))
LIBRARY_CFLAGS := $(if $(JPEG),-DHAVE_JPEG) $(if $(PNG),-DHAVE_PNG) $(if $(ZIP),-DHAVE_ZIP) \
	$(if $(EPOXY),-DHAVE_EPOXY) $(if $(PCRE2),-DHAVE_PCRE2) $(if $(HDF5),-DHAVE_HDF5) \
	$(HDF5_SONAME:%=-DHDF5_SONAME='"%"') \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(LINKED_LIBRARIES) $(HDF5) 2>/dev/null))
LIBRARY_LIBS := $(shell $(PKG_CONFIG) --libs $(LINKED_LIBRARIES) 2>/dev/null) -ldl -lm

# Flags.

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla -Wformat-security \
	$(if $(WERROR),-Werror)
# No contraction into FMA: folded weights must have the same bits on every machine.
LANGUAGE := -std=c11 -D_XOPEN_SOURCE=700 -D_FILE_OFFSET_BITS=64 -ffp-contract=off -fno-math-errno \
	-fopenmp-simd -fPIC -fvisibility=hidden
PROJECT_FLAGS = $(LANGUAGE) -Iinclude -Isrc -Itests -I$(BUILD)/gen -DTF2JS_VERSION='"$(VERSION)"' \
	$(LIBRARY_CFLAGS)
COMPILE = $(CC) $(PROJECT_FLAGS) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) $(VARIANT_FLAGS) -pthread -MMD -MP
LINK = $(CC) $(CFLAGS) $(VARIANT_FLAGS) $(LDFLAGS) -pthread

# These loops vectorize only if both sides of a conditional may be computed. No result changes.
$(BUILD)/src/ops/elementwise/float_loops.o $(BUILD)/src/ops/signal/fourier.o: \
	LANGUAGE += -fno-trapping-math

# The program and the library.

SOURCES := $(sort $(shell find src -name '*.c'))
PROTOS := $(wildcard proto/*.proto)
PROTO_SOURCES := $(PROTOS:proto/%.proto=$(BUILD)/gen/%.pb-c.c)
EMBEDDED := $(addprefix $(BUILD)/gen/loader/,model.mjs.inc model.d.mts.inc page.html.inc)
MAIN_OBJECT := $(BUILD)/src/cli/main.o
OBJECTS := $(filter-out $(MAIN_OBJECT),$(SOURCES:%.c=$(BUILD)/%.o)) $(PROTO_SOURCES:.c=.o)
LIBRARY_OBJECTS := $(filter-out $(BUILD)/src/cli/%,$(OBJECTS))

all: $(BUILD)/tf2js $(BUILD)/libtf2js.a $(BUILD)/$(SONAME) ## Build build/tf2js and the libraries

$(BUILD)/tf2js: $(MAIN_OBJECT) $(OBJECTS)
	$(call say,LINK,$@) $(LINK) -o $@ $^ $(LIBRARY_LIBS)

$(BUILD)/$(SONAME): $(LIBRARY_OBJECTS)
	$(call say,LINK,$@) $(LINK) -shared -Wl,-soname,$(SONAME) -o $@ $^ $(LIBRARY_LIBS)

# The archive holds one object, whose internal names are local and cannot clash with a host's.
$(BUILD)/libtf2js.a: $(LIBRARY_OBJECTS)
	$(call say,AR,$@) $(CC) -r -nostdlib -o $(@:.a=.o) $^
	$(Q)$(OBJCOPY) --localize-hidden $(@:.a=.o)
	$(Q)$(AR) rcs $@ $(@:.a=.o)

$(BUILD)/%.o: %.c $(BUILD)/settings | generated
	@mkdir -p $(@D)
	$(call say,CC,$<) $(COMPILE) -c -o $@ $<

# Generated sources.

generated: $(PROTO_SOURCES) $(EMBEDDED)

$(BUILD)/gen/%.pb-c.o: $(BUILD)/gen/%.pb-c.c $(BUILD)/settings | generated
	$(call say,CC,$<) $(COMPILE) -c -o $@ $<

# A schema's C code depends on those that it imports.
$(PROTO_SOURCES): $(BUILD)/gen/%.pb-c.c: proto/%.proto $(PROTOS)
	@mkdir -p $(@D)
	$(call say,PROTOC,$<) $(PROTOC_C) --proto_path=proto --c_out=$(@D) $<

# The files of web/ are built in as lists of bytes that end with a zero.
EMBED = $(call say,GEN,$@) { od -An -v -tu1 $< | sed 's/[0-9][0-9]*/&,/g'; echo 0; } > $@

$(BUILD)/gen/loader/%.inc: web/%
	@mkdir -p $(@D)
	$(EMBED)

$(addprefix $(BUILD)/gen/loader/,page.html.inc model.mjs.inc): %.inc: %
	$(EMBED)

$(BUILD)/gen/loader/model.mjs: web/model.mjs $(wildcard web/loader/*.mjs)
	@mkdir -p $(@D)
	$(call say,GEN,$@) awk -f scripts/join-modules.awk $< > $@

# The page takes its style and script inline, so that the output folder has three files, not five.
$(BUILD)/gen/loader/page.html: web/page/index.html $(wildcard web/page/*) web/loader/common.mjs
	@mkdir -p $(@D)
	$(call say,GEN,$@) awk 'function inline(command) { while ((command | getline line) > 0) print line } \
		/href="page.css"/ { print "<style>"; inline("cat web/page/page.css"); $$0 = "</style>" } \
		/src="main.mjs"/ { print "<script type=\"module\">"; \
			inline("awk -f scripts/join-modules.awk web/page/main.mjs"); $$0 = "</script>" } \
		{ print }' $< > $@

clean: ## Remove everything that was built
	rm -rf build

help: ## List these targets
	@sed -n 's/^\([a-z0-9-]*\):.*## /\1|/p' Makefile mk/*.mk | awk -F'|' '{printf "%-14s %s\n", $$1, $$2}'

# These are made of what the other files define.
LATE_MAKEFILES := mk/runtime.mk mk/packages.mk
include $(filter-out mk/build.mk $(LATE_MAKEFILES),$(sort $(wildcard mk/*.mk))) $(LATE_MAKEFILES)

# This file changes with the compiler, the flags or the libraries found, and all is built again.
# They are expanded here, or they would take in the flags of whichever object came first.
SETTINGS := $(shell LC_ALL=C $(CC) -v 2>&1 | grep -E '^Target| version ') $(PROJECT_FLAGS) \
	$(CPPFLAGS) $(CFLAGS) $(VARIANT_FLAGS) $(LDFLAGS) $(LIBRARY_LIBS)

ifneq ($(strip $(shell cat $(BUILD)/settings 2> /dev/null)),$(strip $(SETTINGS)))
$(BUILD)/settings: always
endif
$(BUILD)/settings:
	@$(PKG_CONFIG) --print-errors --exists $(REQUIRED_LIBRARIES) || \
		{ echo 'Libraries are missing. On Debian or Ubuntu, run `make setup`.' >&2; false; }
	@mkdir -p $(@D)
	@printf '%s\n' '$(subst ','\'',$(SETTINGS))' > $@

-include $(MAIN_OBJECT:.o=.d) $(OBJECTS:.o=.d)
