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
		$(WASM)/tf2js-node.mjs $(WASM)/hdf5.wasm $(RUNTIME_FILES) web/runtime/index.d.mts web/model.d.mts
	$(call say,PACK,$(@D)) rm -rf $(@D) && mkdir -p $(@D)/lib && $(call add_licences,$(@D))
	$(Q)cp -r js/node man/tf2js.1 $(@D) && cp docs/tasks/npm.md $(@D)/README.md
	$(Q)cp js/lib/*.mjs $(WASM)/tf2js-node.mjs $(WASM)/tf2js-node.wasm $(WASM)/hdf5.wasm $(@D)/lib
	$(Q)mkdir $(@D)/runtime && cp $(RUNTIME_FILES) web/runtime/index.d.mts $(@D)/runtime && cp web/model.d.mts $(@D)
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

# Their tests.

.PHONY: test-npm test-wheel test-site test-windows

test-npm: $(BUILD)/tf2js npm node_modules ## Install the npm package elsewhere, and test it and the Action
	$(NODE_TEST) tests/packages/npm.test.mjs tests/packages/action.test.mjs

test-wheel: $(BUILD)/tf2js wheel node_modules ## The same for the wheels; live models need TensorFlow in PYTHON
	PYTHON=$(PYTHON) $(NODE_TEST) tests/packages/wheel.test.mjs

# For PYTHON, where no other has TensorFlow.
$(BUILD)/tensorflow/bin/python:
	$(call conda_install,$(BUILD)/tensorflow,python=3.11 tensorflow-cpu=2.19 tf-keras)

test-site: $(BUILD)/tf2js site ## Convert on the page, in headless Chromium
	$(NODE_TEST) tests/packages/site.test.mjs

test-windows: $(BUILD)/tf2js npm ## Run the npm package on Windows's Node, WINDOWS_NODE, under wine
	WINDOWS_NODE='$(WINDOWS_NODE)' $(NODE_TEST) tests/packages/windows.test.mjs
