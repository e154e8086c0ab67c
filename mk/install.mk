# Installing and packaging. See docs/start/install.md.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
INCLUDEDIR ?= $(PREFIX)/include
LIBDIR ?= $(PREFIX)/lib
MANDIR ?= $(PREFIX)/share/man
BASH_COMPLETIONS ?= $(PREFIX)/share/bash-completion/completions
ZSH_COMPLETIONS ?= $(PREFIX)/share/zsh/site-functions

.PHONY: install install-program install-library uninstall dist

$(BUILD)/completion.%: packaging/completions.awk src/cli/commands.c src/driver/options.def \
		src/cli/flags.def packaging/completion.%
	@mkdir -p $(@D)
	$(call say,GEN,$@) awk -v shell=$* -f $^ > $@

install: install-program install-library ## Install under PREFIX (/usr/local), inside DESTDIR

install-program: $(BUILD)/tf2js $(BUILD)/completion.bash $(BUILD)/completion.zsh
	$(call say,INSTALL,tf2js) umask 022 && mkdir -p "$(DESTDIR)$(BINDIR)" "$(DESTDIR)$(MANDIR)/man1" \
		"$(DESTDIR)$(BASH_COMPLETIONS)" "$(DESTDIR)$(ZSH_COMPLETIONS)"
	$(Q)install -m 755 $(BUILD)/tf2js "$(DESTDIR)$(BINDIR)/tf2js"
	$(Q)install -m 644 man/tf2js.1 "$(DESTDIR)$(MANDIR)/man1/tf2js.1"
	$(Q)install -m 644 $(BUILD)/completion.bash "$(DESTDIR)$(BASH_COMPLETIONS)/tf2js"
	$(Q)install -m 644 $(BUILD)/completion.zsh "$(DESTDIR)$(ZSH_COMPLETIONS)/_tf2js"

install-library: $(BUILD)/libtf2js.a $(BUILD)/$(SONAME)
	$(call say,INSTALL,libtf2js) umask 022 && mkdir -p "$(DESTDIR)$(INCLUDEDIR)" "$(DESTDIR)$(LIBDIR)/pkgconfig"
	$(Q)install -m 644 include/tf2js.h "$(DESTDIR)$(INCLUDEDIR)"
	$(Q)install -m 644 $^ "$(DESTDIR)$(LIBDIR)"
	$(Q)ln -sf $(SONAME) "$(DESTDIR)$(LIBDIR)/libtf2js.so"
	$(Q)umask 022 && printf '%s\n' 'includedir=$(INCLUDEDIR)' 'libdir=$(LIBDIR)' '' 'Name: tf2js' \
		'Description: Converts TensorFlow, Keras, ONNX and TFLite models for TensorFlow.js' \
		'Version: $(VERSION)' 'Cflags: -I$${includedir}' 'Libs: -L$${libdir} -ltf2js' \
		'Libs.private: $(strip $(LIBRARY_LIBS)) -pthread' > "$(DESTDIR)$(LIBDIR)/pkgconfig/tf2js.pc"

uninstall: ## Remove what `make install` put there
	$(Q)rm -f "$(DESTDIR)$(BINDIR)/tf2js" "$(DESTDIR)$(MANDIR)/man1/tf2js.1" \
		"$(DESTDIR)$(BASH_COMPLETIONS)/tf2js" "$(DESTDIR)$(ZSH_COMPLETIONS)/_tf2js" \
		"$(DESTDIR)$(INCLUDEDIR)/tf2js.h" \
		$(patsubst %,"$(DESTDIR)$(LIBDIR)/%",libtf2js.a libtf2js.so $(SONAME) pkgconfig/tf2js.pc)

# The tarball's program. RPATH, unlike RUNPATH, also serves the libraries that its libraries need.
$(BUILD)/tf2js-relocatable: $(MAIN_OBJECT) $(OBJECTS)
	$(call say,LINK,$@) $(LINK) -s -Wl,--disable-new-dtags,-rpath,'$$ORIGIN/../lib/tf2js' -o $@ $^ $(LIBRARY_LIBS)

DIST = $(BUILD)/dist
OPENED_LIBRARIES = $(if $(HDF5),$(realpath $(HDF5_FILE)))

dist: $(BUILD)/tf2js $(BUILD)/tf2js-relocatable ## Build a .deb and a self-contained tarball in build/dist
	rm -rf $(DIST)/deb $(DIST)/tf2js-$(VERSION) $(DIST)/*.tar.gz
	$(MAKE) install-program DESTDIR=$(DIST)/deb PREFIX=/usr ZSH_COMPLETIONS=/usr/share/zsh/vendor-completions
	packaging/make-deb.sh $(DIST)/deb $(VERSION) $(OPENED_LIBRARIES)
	$(MAKE) install-program DESTDIR=$(DIST)/tf2js-$(VERSION) PREFIX=
	install -m 755 $(BUILD)/tf2js-relocatable $(DIST)/tf2js-$(VERSION)/bin/tf2js
	packaging/make-tarball.sh $(DIST)/tf2js-$(VERSION) $(OPENED_LIBRARIES)
	rm -r $(DIST)/deb $(DIST)/tf2js-$(VERSION)
