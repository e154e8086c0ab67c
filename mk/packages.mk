# The npm package, the wheels and the page. See docs/start/install.md.

NPM_FILE = $(DIST)/tf2js-$(VERSION).tgz
WHEEL_PYTHON ?= python3

.PHONY: npm wheel wheel-linux wheel-any site

# $(call add_licences,FOLDER): ours, and those of all that is compiled into the WebAssembly.
add_licences = mkdir -p $(1)/licenses && cp LICENSE $(1) && \
	for package in $(WASM_PACKAGES); do \
		cp $(WASM_CACHE)/src/$$package/debian/copyright $(1)/licenses/$$package.txt; done && \
	root=$$($(WITH_EMCC) em-config EMSCRIPTEN_ROOT) && cp $$root/LICENSE $(1)/licenses/emscripten.txt && \
	cp $$root/system/lib/libc/musl/COPYRIGHT $(1)/licenses/musl.txt

$(BUILD)/npm/package.json: js/package.json $(wildcard js/node/* js/lib/*) docs/tasks/npm.md man/tf2js.1 \
		$(WASM)/tf2js-node.mjs $(WASM)/hdf5.wasm
	$(call say,PACK,$(@D)) rm -rf $(@D) && mkdir -p $(@D)/lib && $(call add_licences,$(@D))
	$(Q)cp -r js/node man/tf2js.1 $(@D) && cp docs/tasks/npm.md $(@D)/README.md
	$(Q)cp js/lib/*.mjs $(WASM)/tf2js-node.mjs $(WASM)/tf2js-node.wasm $(WASM)/hdf5.wasm $(@D)/lib
	$(Q)sed 's/"0.0.0"/"$(VERSION)"/' $< > $@

npm: $(NPM_FILE) ## Build the npm package in build/dist; fetches Emscripten and library sources

$(NPM_FILE): $(BUILD)/npm/package.json
	@mkdir -p $(@D)
	$(call say,PACK,$@) npm pack --silent --pack-destination $(@D) $(abspath $(<D)) > /dev/null

wheel: wheel-linux wheel-any ## Build both wheels in build/dist; wheel-linux alone needs no Emscripten

MAKE_WHEEL = $(call say,PACK,$@) $(WHEEL_PYTHON) -B packaging/make_wheel.py $(VERSION) $(DIST)

wheel-linux: $(BUILD)/tf2js-relocatable
	$(Q)rm -rf $(BUILD)/wheel && install -D -m 755 $< $(BUILD)/wheel/bin/tf2js
	$(Q)packaging/bundle-libraries.sh $(BUILD)/wheel $(OPENED_LIBRARIES)
	$(MAKE_WHEEL) native $(BUILD)/wheel

wheel-any: $(BUILD)/npm/package.json
	$(MAKE_WHEEL) webassembly $(<D)

site: $(WASM)/tf2js-page.mjs $(WASM)/hdf5.wasm node_modules ## Build the page that converts in a browser, in build/site
	$(call say,PACK,$(BUILD)/site) rm -rf $(BUILD)/site $(BUILD)/site-sources && \
		mkdir $(BUILD)/site-sources && $(call add_licences,$(BUILD)/site)
	$(Q)cp js/site/index.html js/site/style.css $(WASM)/tf2js-page.wasm $(WASM)/hdf5.wasm $(BUILD)/site
	$(Q)cp -r js/site js/lib $(BUILD)/site-sources && cp $< $(BUILD)/site-sources/lib
	$(Q)npx esbuild $(BUILD)/site-sources/site/main.mjs $(BUILD)/site-sources/site/worker.mjs --bundle \
		--format=esm --minify --log-level=warning --outdir=$(BUILD)/site
	$(Q)cp node_modules/fflate/LICENSE $(BUILD)/site/licenses/fflate.txt
	$(Q)cp node_modules/@noble/hashes/LICENSE $(BUILD)/site/licenses/noble-hashes.txt
