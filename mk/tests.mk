# `make check` runs the tests that need no GPU, and `make check-gpu` those that do. T=TEXT picks
# the test files whose path holds that text.

UNIT_TESTS = $(patsubst %.c,build/%,$(filter tests/unit/test_%,$(call sources,tests/unit)))
UNIT_SUPPORT = $(filter-out build/obj/tests/unit/test_%,$(call objects,tests/unit))
RUN_TESTS = GT_BUILD="$(CURDIR)/build" GT_SANITIZE="$(SANITIZE)" PYTHONDONTWRITEBYTECODE=1 \
	$(PYTHON) $(srcdir)/tests/run.py $(if $(T),--only "$(T)")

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
