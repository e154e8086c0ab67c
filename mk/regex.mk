# PCRE2 is optional. It runs the regular expressions of string ops.

PCRE2 := $(call have,libpcre2-8)
$(BUILD)/src/ops/string/regex.o: LIBRARY_CFLAGS += $(if $(PCRE2),-DHAVE_PCRE2)
LIBRARY_LIBS += $(if $(PCRE2),$(shell $(PKG_CONFIG) --libs $(PCRE2)))
