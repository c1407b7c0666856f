# The program through which tests see a replay, call by call.

test-programs: build/tests/replay/probe
build/tests/replay/probe: build/obj/tests/replay/probe.o $(CORE)
	mkdir -p $(@D)
	$(LINK) $^ $(CORE_LIBS) -o $@
