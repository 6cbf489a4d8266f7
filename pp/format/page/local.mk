# The HTML page's sources become strings in pp/format/page.h. The scripts are joined in this order.
page_scripts =
page_scripts += pp/format/page/profile.js
page_scripts += pp/format/page/subset.js
page_scripts += pp/format/page/boxes.js
page_scripts += pp/format/page/view.js
page_scripts += pp/format/page/search.js
page_scripts += pp/format/page/text.js
page_scripts += pp/format/page/colours.js
page_scripts += pp/format/page/flame.js
page_scripts += pp/format/page/timeline.js
page_scripts += pp/format/page/table.js
page_scripts += pp/format/page/panel.js
page_scripts += pp/format/page/header.js
page_scripts += pp/format/page/main.js
page_sources = pp/format/page/head.html pp/format/page/body.html pp/format/page/style.css
page_sources += $(page_scripts)

EXTRA_DIST += $(page_sources) pp/format/page/tsconfig.json
BUILT_SOURCES += pp/format/page.h
CLEANFILES += pp/format/page.h

pp/format/html.$(OBJEXT): pp/format/page.h
pp/format/page.h: $(page_sources)
	@$(MKDIR_P) pp/format
	$(AM_V_GEN)embed() { \
		echo "static const char $$1[] = \"\""; shift; \
		od -An -v -to1 "$$@" | $(SED) 's/ /\\/g; s/.*/"&"/'; echo ';'; \
	}; (set -e; cd $(srcdir); \
		embed page_head pp/format/page/head.html; \
		embed page_body pp/format/page/body.html; \
		embed page_style pp/format/page/style.css; \
		embed page_script $(page_scripts)) >$@.new && mv $@.new $@
