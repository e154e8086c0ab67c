# Installing and packaging. See docs/install.md.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
MANDIR ?= $(PREFIX)/share/man
BASH_COMPLETIONS ?= $(PREFIX)/share/bash-completion/completions
ZSH_COMPLETIONS ?= $(PREFIX)/share/zsh/site-functions

.PHONY: install uninstall dist

$(BUILD)/completion.%: packaging/completion.% packaging/completions.awk src/cli/commands.c \
		src/cli/options.def
	@mkdir -p $(@D)
	awk -v shell=$* -f packaging/completions.awk src/cli/commands.c src/cli/options.def $< > $@

install: $(BUILD)/tf2js $(BUILD)/completion.bash $(BUILD)/completion.zsh ## Install under PREFIX (/usr/local), inside DESTDIR
	umask 022 && mkdir -p "$(DESTDIR)$(BINDIR)" "$(DESTDIR)$(MANDIR)/man1" \
		"$(DESTDIR)$(BASH_COMPLETIONS)" "$(DESTDIR)$(ZSH_COMPLETIONS)"
	install -m 755 $(BUILD)/tf2js "$(DESTDIR)$(BINDIR)/tf2js"
	install -m 644 man/tf2js.1 "$(DESTDIR)$(MANDIR)/man1/tf2js.1"
	install -m 644 $(BUILD)/completion.bash "$(DESTDIR)$(BASH_COMPLETIONS)/tf2js"
	install -m 644 $(BUILD)/completion.zsh "$(DESTDIR)$(ZSH_COMPLETIONS)/_tf2js"

uninstall: ## Remove what `make install` put there
	rm -f "$(DESTDIR)$(BINDIR)/tf2js" "$(DESTDIR)$(MANDIR)/man1/tf2js.1" \
		"$(DESTDIR)$(BASH_COMPLETIONS)/tf2js" "$(DESTDIR)$(ZSH_COMPLETIONS)/_tf2js"

# The tarball's program. RPATH, unlike RUNPATH, also serves the libraries that its libraries need.
$(BUILD)/tf2js-relocatable: $(MAIN_OBJECT) $(OBJECTS)
	$(LINK) -s -Wl,--disable-new-dtags,-rpath,'$$ORIGIN/../lib/tf2js' -o $@ $^ $(LIBRARY_LIBS)

DIST = $(BUILD)/dist
OPENED_LIBRARIES = $(if $(HDF5),$(realpath $(HDF5_FILE)))

dist: $(BUILD)/tf2js $(BUILD)/tf2js-relocatable ## Build a .deb and a self-contained tarball in build/dist
	rm -rf $(DIST)
	$(MAKE) install DESTDIR=$(DIST)/deb PREFIX=/usr ZSH_COMPLETIONS=/usr/share/zsh/vendor-completions
	packaging/make-deb.sh $(DIST)/deb $(VERSION) $(OPENED_LIBRARIES)
	$(MAKE) install DESTDIR=$(DIST)/tf2js-$(VERSION) PREFIX=
	install -m 755 $(BUILD)/tf2js-relocatable $(DIST)/tf2js-$(VERSION)/bin/tf2js
	packaging/make-tarball.sh $(DIST)/tf2js-$(VERSION) $(OPENED_LIBRARIES)
	rm -r $(DIST)/deb $(DIST)/tf2js-$(VERSION)
