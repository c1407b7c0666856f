# gputrace-view, its desktop files and its benchmark. Nothing here is built without GTK.

ifeq ($(HAVE_GTK),yes)

VIEWER_DRAWING = $(call objects,gui/scene gui/draw)
VIEWER_DATA = share/applications/gputrace-view.desktop share/mime/packages/gputrace.xml \
	share/icons/hicolor/scalable/apps/gputrace-view.svg

all: build/bin/gputrace-view $(addprefix build/,$(VIEWER_DATA))

build/obj/gui/%.o build/obj/tests/gui/%.o build/obj/tests/bench/frames.o: \
	 EXTRA_CFLAGS += $(GTK_CFLAGS)
# The tables of actions leave out the fields that a row has no use for.
build/obj/gui/window/actions.o: EXTRA_CFLAGS += -Wno-missing-field-initializers

build/bin/gputrace-view: $(call objects,gui gui/window) $(VIEWER_DRAWING) \
		$(patsubst %,build/obj/cli/%.o,command reading view) $(CORE)
	echo "  LINK  $@"
	mkdir -p $(@D)
	$(LINK) $^ $(GTK_LIBS) $(CORE_LIBS) -o $@

$(foreach path,$(VIEWER_DATA),$(eval build/$(path): $(srcdir)/gui/data/$(notdir $(path))))
$(addprefix build/,$(VIEWER_DATA)):
	install -D -m 644 $< $@

INSTALLED += bin/gputrace-view $(VIEWER_DATA)
install: install-viewer
.PHONY: install-viewer
install-viewer: build/bin/gputrace-view $(addprefix build/,$(VIEWER_DATA))
	install -D $< "$(DESTDIR)$(bindir)/gputrace-view"
	for path in $(VIEWER_DATA); do install -D -m 644 build/$$path "$(DESTDIR)$(prefix)/$$path"; done

test-programs: build/tests/bench/frames build/tests/gui/drag_source
build/tests/gui/drag_source: build/obj/tests/gui/drag_source.o
	mkdir -p $(@D)
	$(LINK) $^ $(GTK_LIBS) -o $@

build/tests/bench/frames: build/obj/tests/bench/frames.o $(VIEWER_DRAWING) $(CORE)
	mkdir -p $(@D)
	$(LINK) $^ $(GTK_LIBS) $(CORE_LIBS) -o $@

VIEWER_TRACES = build/bench/10000000.gputrace build/bench/1000000.gputrace
# A job of as many events in all as the larger of those.
VIEWER_JOB = $(foreach rank,0 1 2 3 4 5 6 7,build/bench/job/$(rank).gputrace)
$(VIEWER_JOB): build/bench/job/%.gputrace: $(srcdir)/tests/bench/generate.c $(srcdir)/schemas/trace.sql \
		| build/tests/bench/generate
	mkdir -p $(@D)
	rm -f $@
	build/tests/bench/generate 1250000 $@ $*

.PHONY: bench bench-viewer
bench: bench-viewer
bench-viewer: all build/tests/bench/frames $(VIEWER_TRACES) $(VIEWER_JOB)
	GT_BUILD="$(CURDIR)/build" PYTHONDONTWRITEBYTECODE=1 \
		$(PYTHON) $(srcdir)/tests/bench/viewer.py $(VIEWER_TRACES) $(VIEWER_JOB)

endif
