# The style and the script of `analyze --html`, as strings in the program.

build/gen/html_assets.c: $(srcdir)/analyzer/html/page.css $(srcdir)/analyzer/html/page.js
	mkdir -p $(@D)
	for file in $^; do \
	    echo "const char gt_html_page_$${file##*.}[] = {"; \
	    od -An -v -tu1 "$$file" | sed 's/[0-9][0-9]*/&,/g'; \
	    echo "0};"; \
	done >$@

$(CORE): build/obj/gen/html_assets.o
