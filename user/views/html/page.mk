# page.c embeds its CSS and JavaScript with .incbin, which the compiler's dependency files do not list.
$(addsuffix /user/views/html/page.o,$(BUILD) $(BUILD)/unit/objects): $(addprefix user/views/html/,page.css page.js charts.js)
