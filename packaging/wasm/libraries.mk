# Builds the libraries for WebAssembly, from the sources that fetch-sources.sh has unpacked.
# mk/wasm.mk runs this in WASM_CACHE. The libraries' own configure scripts would take longer than
# all the compiling, so their few settings are here and in config/.

HERE := $(dir $(lastword $(MAKEFILE_LIST)))
COMPILE := $(CCACHE) $(strip $(file < compiler)) -w -DNDEBUG -Iinclude
OPTIMIZE := -Os

.DELETE_ON_ERROR:

# $(call sources,FOLDER,PATTERN,EXCEPTIONS): names are given without ".c".
sources = $(filter-out $(3:%=src/$(1)/%.c),$(wildcard $(2:%=src/$(1)/%.c)))

SOURCES := $(call sources,cjson,cJSON) \
	$(call sources,protobuf-c/protobuf-c,protobuf-c) \
	$(call sources,zlib,*) \
	$(call sources,libpng1.6,png*,pngtest pngw%) \
	$(call sources,libjpeg-turbo,jd* jidct* jaricom jcomapi jerror jmem* jquant* jsimd_none jutils,\
		%-tj %565 %ext jdatadst jdtrans) \
	$(call sources,libzip/lib,*,zip_algorithm_bzip2 zip_algorithm_xz zip_crypto% zip_random_uwp \
		zip_random_win32 zip_source_file_win32% zip_source_winzip% zip_winzip%) \
	$(call sources,pcre2/src,pcre2_*,pcre2_dfa% pcre2_dftables pcre2_fuzz% pcre2_jit% pcre2_printint \
		pcre2_ucptables pcre2_convert pcre2_serialize pcre2_subs%) \
	$(call sources,hdf5/src,H5*,H5detect H5make_libsettings %mpi %mpio)
GENERATED := src/hdf5/H5Tinit.c src/libzip/zip_err_str.c src/pcre2/pcre2_chartables.c
OBJECTS := $(patsubst src/%.c,objects/%.o,$(SOURCES) $(GENERATED))

libraries.a: $(OBJECTS)
	@rm -f $@
	@emar rcs $@ $^

objects/%.o: src/%.c include/ready
	@mkdir -p $(@D)
	@$(COMPILE) $(OPTIMIZE) $(FLAGS) -c -o $@ $<

objects/zlib/%.o objects/cjson/%.o objects/protobuf-c/%.o: OPTIMIZE := -O2
objects/zlib/%.o: FLAGS := -DHAVE_UNISTD_H
objects/protobuf-c/%.o: FLAGS := -Isrc/protobuf-c
objects/libzip/%.o: FLAGS := -I$(HERE)config/libzip -Isrc/libzip/lib
objects/pcre2/%.o: FLAGS := -Isrc/pcre2/src -include src/pcre2/src/config.h.generic \
	-DPCRE2_CODE_UNIT_WIDTH=8 -DSUPPORT_PCRE2_8 -DSUPPORT_UNICODE -DHAVE_MEMMOVE
objects/hdf5/%.o: FLAGS := -D_GNU_SOURCE -Wno-implicit-int

# Fills in a CMake template: every switch is on except those named, and @NAME@ gets its value.
CONFIGURE := sed -E -e '/^\#cmakedefine (WITH_SIMD|RIGHT_SHIFT|HAVE_INTRIN)/d; s/^\#cmakedefine/\#define/' \
	-e 's/@JPEG_LIB_VERSION@/62/; s/@BITS_IN_JSAMPLE@/8/; s/@SIZE_T@/4/; s/@INLINE@/inline/' \
	-e 's/@THREAD_LOCAL@//; s/\$$\{ZIP_(U?INT[0-9]+_T)\}/\L\1/' \
	-e 's/\$$\{LIBZIP_TYPES_INCLUDE\}/\#include <inttypes.h>/' \
	-e 's/\$$\{ZIP_NULLABLE_DEFINES\}//; s/@\w+@|\$$\{\w+\}/0/g'

# All the headers that tf2js includes, in one folder.
include/ready: src/ready
	@rm -rf include && mkdir -p include/protobuf-c
	@cp src/cjson/cJSON.h src/zlib/zlib.h src/zlib/zconf.h src/libzip/lib/zip.h src/hdf5/src/*.h \
		$(HERE)config/hdf5/H5pubconf.h $(addprefix src/libpng1.6/,png.h pngconf.h) \
		$(addprefix src/libjpeg-turbo/,jpeglib.h jerror.h jmorecfg.h) include
	@cp src/protobuf-c/protobuf-c/protobuf-c.h include/protobuf-c
	@cp src/libpng1.6/scripts/pnglibconf.h.prebuilt include/pnglibconf.h
	@cp src/pcre2/src/pcre2.h.generic include/pcre2.h
	@$(CONFIGURE) src/libzip/cmake-zipconf.h.in > include/zipconf.h
	@set -e; for name in jconfig jconfigint jversion; do \
		$(CONFIGURE) src/libjpeg-turbo/$$name.h.in > include/$$name.h; done
	@touch $@

src/pcre2/pcre2_chartables.c: src/ready
	@cp src/pcre2/src/pcre2_chartables.c.dist $@

# libzip's messages are comments in its header, as in: #define ZIP_ER_SEEK 4 /* S Seek error */
ZIP_ERRORS = sed -nE 's|^\#define ZIP_ER_\w+ [0-9]+\s+/\* ([NSZ]) (.*) \*/|$(1),|p' src/libzip/lib/zip.h

src/libzip/zip_err_str.c: src/ready
	@{ echo '#include "zipint.h"'; \
		echo 'enum { N = ZIP_ET_NONE, S = ZIP_ET_SYS, Z = ZIP_ET_ZLIB };'; \
		echo 'const char *const _zip_err_str[] = {'; $(call ZIP_ERRORS,"\2"); echo '};'; \
		echo 'const int _zip_err_type[] = {'; $(call ZIP_ERRORS,\1); echo '};'; \
		echo 'const int _zip_nerr_str = sizeof _zip_err_type / sizeof(int);'; } > $@

# HDF5 learns the layout of the machine's numbers by running a program on it.
src/hdf5/H5Tinit.c: include/ready
	@$(COMPILE) -D_GNU_SOURCE -c -o H5detect.o src/hdf5/src/H5detect.c
	@emcc -O1 -Wno-version-check $(LINK_FLAGS) -sEXIT_RUNTIME -o H5detect.cjs H5detect.o
	@node H5detect.cjs > $@
	@rm H5detect.*
