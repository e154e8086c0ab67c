# Builds the files of web into the program, as lists of bytes that end with a zero.

WEB := web
EMBEDDED := $(addprefix $(BUILD)/gen/loader/,model.mjs.inc model.d.mts.inc page.html.inc)
EMBED = { od -An -v -tu1 $< | sed 's/[0-9][0-9]*/&,/g'; echo 0; } > $@

$(BUILD)/gen/loader/%.inc: $(WEB)/%
	@mkdir -p $(@D)
	$(EMBED)

$(BUILD)/gen/loader/page.html.inc: $(BUILD)/gen/loader/page.html
	$(EMBED)

# The page takes its style and script inline, so that the output folder has three files, not five.
$(BUILD)/gen/loader/page.html: $(WEB)/index.html $(WEB)/page.css $(WEB)/page.mjs
	@mkdir -p $(@D)
	awk 'function inline(file) { while ((getline line < file) > 0) print line } \
		/href="page.css"/ { print "<style>"; inline("$(WEB)/page.css"); $$0 = "</style>" } \
		/src="page.mjs"/ { print "<script type=\"module\">"; inline("$(WEB)/page.mjs"); $$0 = "</script>" } \
		{ print }' $< > $@

GENERATED += $(EMBEDDED)
