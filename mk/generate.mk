# Made-up traces for the benchmarks: build/bench/N.gputrace has N events. Analyzing one writes its
# findings into it, so a benchmark of the first analysis works on a copy of its own.

GENERATE = build/tests/bench/generate

test-programs: $(GENERATE)
$(GENERATE): build/obj/tests/bench/generate.o $(CORE)
	mkdir -p $(@D)
	$(LINK) $^ $(CORE_LIBS) -o $@

build/bench/%.gputrace: $(srcdir)/tests/bench/generate.c $(srcdir)/schemas/trace.sql | $(GENERATE)
	echo "  GEN   $@"
	mkdir -p $(@D)
	rm -f $@
	$(GENERATE) $* $@

build/tests/bench/scan: build/obj/tests/bench/scan.o
	$(LINK) $^ $(SQLITE_LIBS) -o $@

# The small trace, the large one, and each rank of the jobs.
BENCH_EVENTS = 1000000 10000000 100000

.PHONY: bench bench-analyze
bench: bench-analyze
bench-analyze: all build/tests/bench/scan $(BENCH_EVENTS:%=build/bench/%.gputrace)
	$(PYTHON) $(srcdir)/tests/bench/analyze.py build $(BENCH_EVENTS)

.PHONY: bench-growth
bench: bench-growth
bench-growth: build/bin/gputrace
	$(PYTHON) -B $(srcdir)/tests/bench/growth.py build

build/tests/bench/generate_rank: build/obj/tests/bench/generate_rank.o $(CORE)
	mkdir -p $(@D)
	$(LINK) $^ $(CORE_LIBS) -o $@

# The events in each rank, and the ranks.
BENCH_JOB = 1000000 1024

.PHONY: bench-join
bench: bench-join
bench-join: build/bin/gputrace build/tests/bench/generate_rank
	$(PYTHON) -B $(srcdir)/tests/bench/joining.py build $(BENCH_JOB)
