# HDF5 is opened at run time, under the name that linking with it would have recorded.

HDF5_FILE = $(firstword $(wildcard $(shell $(CC) -print-file-name=libhdf5.so) \
	$(patsubst -L%,%/libhdf5.so,$(shell $(PKG_CONFIG) --libs-only-L hdf5))))
HDF5_SONAME = $(if $(HDF5_FILE),$(shell objdump -p $(HDF5_FILE) | sed -n 's/^ *SONAME *//p'))

ifneq ($(HDF5),)
$(BUILD)/src/formats/containers/hdf5_scan.o: PROJECT_FLAGS += $(HDF5_SONAME:%=-DHDF5_SONAME='"%"')
endif
