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
