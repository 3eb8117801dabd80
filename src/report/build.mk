LDLIBS += -ljansson -ldeflate

# The scripts become one module, in an order in which each follows those that it imports.
WEB := src/report/web
WEB_SCRIPTS := $(patsubst %,$(WEB)/%.js,dom figures data paths tree measures graph table \
	picker lanes timeline main)
GENERATED += $(BUILD)/generated/web_page.inc

$(BUILD)/generated/web_page.inc: $(WEB)/index.html $(WEB)/style.css $(WEB_SCRIPTS)
	@mkdir -p $(@D)
	{ sed '/href="style.css"/,$$d' $<; \
	  echo '<style>'; cat $(WEB)/style.css; echo '</style><script type="module">'; \
	  cat $(WEB_SCRIPTS) | sed -Ez 's/\nimport [^;]*;//g'; echo '</script>'; \
	  sed '1,/src="main.js"/d; /<\/body>/,$$d' $<; \
	} | od -An -v -tu1 | sed 's/[0-9]\+/&,/g' >$@
