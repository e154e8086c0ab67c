# Other compilers, libraries and machines. These take minutes, so .ci/run leaves them out.

OPTIONAL_LIBRARIES := libjpeg libpng libzip epoxy hdf5 libpcre2-8
OPTIONAL_OBJECTS = $(patsubst %.c,%.o,$(shell grep -l HAVE_ $(SOURCES)))
STRICT := WERROR=1 CFLAGS=-O0

.PHONY: test-clang test-without test-aarch64 test-packages

test-clang: ## Build with clang, without warnings, and convert the demo
	$(MAKE) BUILD=build/clang CC=clang $(STRICT) demo build/clang/unit

test-without: ## The same without the optional libraries
	$(MAKE) BUILD=build/without WITHOUT='$(OPTIONAL_LIBRARIES)' $(STRICT) demo
	set -e; for library in $(OPTIONAL_LIBRARIES); do \
		$(MAKE) BUILD=build/without/$$library WITHOUT=$$library $(STRICT) \
			$(OPTIONAL_OBJECTS:%=build/without/$$library/%); \
	done

test-aarch64: ## As root: cross-compile in a Debian root, and run the Check tests under qemu-user
	packaging/test-aarch64.sh

test-packages: dist ## As root: try the .deb, the tarball and a fresh clone in minimal Debian roots
	packaging/test-packages.sh $(DIST)
