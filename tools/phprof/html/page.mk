# The page that `phprof html` fills with data: index.html with the styles and scripts inside it.
PAGE := tools/phprof/html/page
PAGE_STYLES := $(addprefix $(PAGE)/,theme.css layout.css tables.css charts.css heatmap.css)
PAGE_SCRIPTS := $(sort $(filter-out %/main.js,$(wildcard $(PAGE)/*.js))) $(PAGE)/main.js

$(BUILD)/page/style.css: $(PAGE_STYLES)
	$(call step,GEN) cat $^ > $@

# Inline modules cannot import each other, so they become one, in which main.js comes last.
$(BUILD)/page/script.js: $(PAGE_SCRIPTS)
	$(call step,GEN) cat $^ | sed -zE 's/\nimport \{[^}]*\} from [^;]*;//g; s/\nexport /\n/g' > $@

# The content security policy names the script by its hash, which includes the newline before it.
$(BUILD)/page/index.html: $(PAGE)/index.html $(BUILD)/page/style.css $(BUILD)/page/script.js
	$(call step,GEN) \
	bytes=$$({ echo; cat $(@D)/script.js; } | sha256sum | cut -c -64 | sed 's/../\\x&/g') && \
	sed -e "s|@SCRIPT_HASH@|$$(env printf "$$bytes" | base64)|" \
	    -e '/@STYLE@/{r $(@D)/style.css' -e 'd}' -e '/@SCRIPT@/{r $(@D)/script.js' -e 'd}' $< > $@

$(BUILD)/command/tools/phprof/html/template.c.o: $(BUILD)/page/index.html
$(BUILD)/command/tools/phprof/html/template.c.o: COMPILE += -Wa,-I$(BUILD)

# NODE_PATH lets Debian's eslint find its modules under a node from elsewhere.
lint-page:
	tsc --project $(PAGE)
	NODE_PATH=/usr/share/nodejs eslint --format unix $(PAGE)

LINTERS += lint-page
