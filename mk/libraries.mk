# Finds the libraries. Each optional one that is present defines HAVE_<NAME>;
# `make WITHOUT="hdf5 epoxy"` leaves some out.

REQUIRED_LIBRARIES := libprotobuf-c libcjson zlib libcrypto
have = $(if $(filter $(1),$(WITHOUT)),,$(shell $(PKG_CONFIG) --exists $(1) 2>/dev/null && echo $(1)))

JPEG := $(call have,libjpeg)
PNG := $(call have,libpng)
ZIP := $(call have,libzip)
EPOXY := $(call have,epoxy)
HDF5 := $(call have,hdf5)

# HDF5 takes longer to load than a small model takes to convert, so it is opened on demand.
LINKED_LIBRARIES := $(REQUIRED_LIBRARIES) $(JPEG) $(PNG) $(ZIP) $(EPOXY)
LIBRARY_CFLAGS := $(if $(JPEG),-DHAVE_JPEG) $(if $(PNG),-DHAVE_PNG) $(if $(ZIP),-DHAVE_ZIP) \
	$(if $(EPOXY),-DHAVE_EPOXY) $(if $(HDF5),-DHAVE_HDF5) \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(LINKED_LIBRARIES) $(HDF5) 2>/dev/null))
LIBRARY_LIBS := $(shell $(PKG_CONFIG) --libs $(LINKED_LIBRARIES) 2>/dev/null) -ldl -lm
