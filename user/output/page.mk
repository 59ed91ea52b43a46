# The HTML page takes in its style and script with .incbin, which the compiler's lists of dependencies miss.
$(addsuffix /user/output/page.o,$(BUILD) $(BUILD)/unit/objects): user/output/page.css user/output/page.js
