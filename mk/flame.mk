# The program through which tests read flame graphs.

test-programs: build/tests/flame/probe
build/tests/flame/probe: build/obj/tests/flame/probe.o $(CORE)
	mkdir -p $(@D)
	$(LINK) $^ $(CORE_LIBS) -o $@
