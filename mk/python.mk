# The Python package, laid out as in the wheel: PYTHONPATH=build/python uses it with this build.

PACKAGE_FILES = $(patsubst $(srcdir)/%,build/%,$(wildcard $(srcdir)/python/gputrace/*.py))

all: $(PACKAGE_FILES) build/python/gputrace/_native/bin

build/python/%.py: $(srcdir)/python/%.py
	install -D -m 644 $< $@

build/python/gputrace/_native/bin: | build/bin/gputrace
	mkdir -p $(@D)
	ln -sfn ../../../bin $@
