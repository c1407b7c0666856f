# The library that the command and the viewer share, and the command.

CORE_FOLDERS := $(call folders,common schemas store analyzer)
CORE = build/lib/libgputrace-core.a
CORE_LIBS = $(SQLITE_LIBS) $(YAJL_LIBS) $(ZLIB_LIBS) $(GVC_LIBS) -liberty -lm -pthread -ldl
RECORD = build/lib/libgputrace-record.a
SCHEMAS = $(sort $(wildcard $(srcdir)/schemas/*.sql))

all: build/bin/gputrace
generated: build/gen/rows.h

build/gen/rows.h build/gen/rows.c: build/gen/rows.%: $(srcdir)/store/rows.awk $(SCHEMAS)
	mkdir -p $(@D)
	awk -v part=$* -f $^ >$@

# Findings that another analyzer derived are stale, even under the same version number.
build/gen/stamp.c: $(SCHEMAS) $(wildcard $(CORE_FOLDERS:%=$(srcdir)/%/*.[ch]))
	mkdir -p $(@D)
	echo 'const char gt_analyzer_stamp[] = "$(VERSION)-'"$$(cat $(sort $^) | cksum | tr ' ' -)"'";' >$@

build/obj/gen/%.o: build/gen/%.c config.mk | generated
	mkdir -p $(@D)
	$(COMPILE) -c $< -o $@

$(CORE): $(call objects,$(CORE_FOLDERS)) build/obj/gen/rows.o build/obj/gen/stamp.o
$(RECORD): $(call objects,$(call folders,collector/record))
$(CORE) $(RECORD):
	mkdir -p $(@D)
	rm -f $@
	$(AR) rcs $@ $^

build/obj/analyzer/report/graph.o: EXTRA_CFLAGS += $(GVC_CFLAGS)

build/bin/gputrace: $(call objects,cli) $(RECORD) $(CORE)
	echo "  LINK  $@"
	mkdir -p $(@D)
	$(LINK) $^ $(DW_LIBS) $(CORE_LIBS) -o $@

INSTALLED += bin/gputrace
install: install-core
.PHONY: install-core
install-core: build/bin/gputrace
	install -D $< "$(DESTDIR)$(bindir)/gputrace"
