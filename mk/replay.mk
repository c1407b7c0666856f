# The programs through which tests see a replay: call by call, and for a trial of their own.

REPLAY_PROGRAMS := build/tests/replay/probe build/tests/replay/trial
test-programs: $(REPLAY_PROGRAMS)
$(REPLAY_PROGRAMS): build/tests/replay/%: build/obj/tests/replay/%.o $(CORE)
	mkdir -p $(@D)
	$(LINK) $^ $(CORE_LIBS) -o $@
