# Compiling and linking.

VERSION := 0.1.0
# Each variant of the build has its own folder, such as build/sanitize.
BUILD ?= build
CFLAGS ?= -O2 -g1
PKG_CONFIG ?= pkg-config
PROTOC_C ?= protoc-c

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.PHONY: all clean help

include mk/libraries.mk

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla -Wformat-security \
	$(if $(WERROR),-Werror)
# No contraction into FMA: folded weights must have the same bits on every machine.
LANGUAGE := -std=c11 -D_XOPEN_SOURCE=700 -D_FILE_OFFSET_BITS=64 -ffp-contract=off -fno-math-errno
PROJECT_FLAGS = $(LANGUAGE) -Iinclude -Isrc -Itests -I$(BUILD)/gen -DTF2JS_VERSION='"$(VERSION)"' \
	$(LIBRARY_CFLAGS)
COMPILE = $(CC) $(PROJECT_FLAGS) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) $(VARIANT_FLAGS) -pthread -MMD -MP
LINK = $(CC) $(CFLAGS) $(VARIANT_FLAGS) $(LDFLAGS) -pthread

SOURCES := $(sort $(wildcard src/*/*.c src/*/*/*.c src/*/*/*/*.c))
PROTOS := $(wildcard proto/*.proto)
PROTO_SOURCES := $(PROTOS:proto/%.proto=$(BUILD)/gen/%.pb-c.c)
GENERATED = $(PROTO_SOURCES)
MAIN_OBJECT := $(BUILD)/src/cli/main.o
OBJECTS := $(filter-out $(MAIN_OBJECT),$(SOURCES:%.c=$(BUILD)/%.o)) $(PROTO_SOURCES:.c=.o)

all: $(BUILD)/tf2js ## Build build/tf2js

$(BUILD)/tf2js: $(MAIN_OBJECT) $(OBJECTS)
	$(LINK) -o $@ $^ $(LIBRARY_LIBS)

$(BUILD)/%.o: %.c $(BUILD)/settings | generated
	@mkdir -p $(@D)
	$(COMPILE) -c -o $@ $<

$(BUILD)/gen/%.pb-c.o: $(BUILD)/gen/%.pb-c.c $(BUILD)/settings | generated
	$(COMPILE) -c -o $@ $<

# A schema's C code depends on those that it imports.
$(PROTO_SOURCES): $(BUILD)/gen/%.pb-c.c: proto/%.proto $(PROTOS)
	@mkdir -p $(@D)
	$(PROTOC_C) --proto_path=proto --c_out=$(@D) $<

clean: ## Remove everything that was built
	rm -rf build

help: ## List these targets
	@sed -n 's/^\([a-z0-9-]*\):.*## /\1|/p' Makefile mk/*.mk | awk -F'|' '{printf "%-14s %s\n", $$1, $$2}'

include $(filter-out mk/build.mk mk/libraries.mk,$(sort $(wildcard mk/*.mk)))

.PHONY: generated always
generated: $(GENERATED)

# This file changes with the compiler, the flags or the libraries found, and all is built again.
# They are expanded here, or they would take in the flags of whichever object came first.
SETTINGS := $(shell LC_ALL=C $(CC) -v 2>&1 | grep -E '^Target| version ') $(PROJECT_FLAGS) \
	$(CPPFLAGS) $(CFLAGS) $(VARIANT_FLAGS) $(LDFLAGS) $(LIBRARY_LIBS) $(HDF5_SONAME)

ifneq ($(strip $(shell cat $(BUILD)/settings 2> /dev/null)),$(strip $(SETTINGS)))
$(BUILD)/settings: always
endif
$(BUILD)/settings:
	@$(PKG_CONFIG) --print-errors --exists $(REQUIRED_LIBRARIES) || \
		{ echo 'Libraries are missing. On Debian or Ubuntu, run `make setup`.' >&2; false; }
	@mkdir -p $(@D)
	@printf '%s\n' '$(subst ','\'',$(SETTINGS))' > $@

-include $(MAIN_OBJECT:.o=.d) $(OBJECTS:.o=.d)
