# `make check` runs the tests that need no GPU, and `make check-gpu` those that do. T=TEXT picks
# the test files whose path holds that text.

UNIT_TESTS = $(patsubst %.c,build/%,$(filter tests/unit/test_%,$(call sources,tests/unit)))
UNIT_SUPPORT = $(filter-out build/obj/tests/unit/test_%,$(call objects,tests/unit))
RUN_TESTS = GT_BUILD="$(CURDIR)/build" GT_SOURCE="$(abspath $(srcdir))" GT_SANITIZE="$(SANITIZE)" \
	PYTHONDONTWRITEBYTECODE=1 $(PYTHON) $(srcdir)/tests/run.py $(if $(T),--only "$(T)")

ifeq ($(HAVE_CMOCKA),yes)
test-programs: $(UNIT_TESTS)
endif

build/obj/tests/unit/%.o: EXTRA_CFLAGS += $(CMOCKA_CFLAGS)
build/tests/unit/%: build/obj/tests/unit/%.o $(UNIT_SUPPORT) $(RECORD) $(CORE)
	mkdir -p $(@D)
	$(LINK) $^ $(CMOCKA_LIBS) $(DW_LIBS) $(CORE_LIBS) -o $@

.PHONY: check check-gpu
check: all test-programs
	$(RUN_TESTS) unit cli gui

check-gpu: all
	$(RUN_TESTS) gpu

test-programs: build/tests/tables/roles
build/tests/tables/roles: build/obj/tests/tables/roles.o $(CORE)
	mkdir -p $(@D)
	$(LINK) $^ $(CORE_LIBS) -o $@

test-programs: build/tests/python/probe
build/tests/python/probe: build/obj/tests/python/probe.o $(RECORD) $(CORE)
	mkdir -p $(@D)
	$(LINK) $^ $(DW_LIBS) $(CORE_LIBS) -o $@

# A gputrace from the future: the same objects, with the format raised by tests/formats/next.sed.
NEXT_FORMAT = build/tests/next-format
test-programs: $(NEXT_FORMAT)/gputrace
$(NEXT_FORMAT)/trace.sql: $(srcdir)/tests/formats/next.sed $(srcdir)/schemas/trace.sql
	mkdir -p $(@D)
	sed -E -f $^ >$@
$(NEXT_FORMAT)/rows.c: $(srcdir)/store/rows.awk $(SCHEMAS:%/trace.sql=$(NEXT_FORMAT)/trace.sql)
	awk -v part=c -f $^ >$@
$(NEXT_FORMAT)/rows.o: $(NEXT_FORMAT)/rows.c config.mk build/gen/rows.h
	$(COMPILE) -c $< -o $@
$(NEXT_FORMAT)/gputrace: $(call objects,cli) $(NEXT_FORMAT)/rows.o $(RECORD) $(CORE)
	$(LINK) $^ $(DW_LIBS) $(CORE_LIBS) -o $@
