# The programs that the tests of host sampling trace, and its benchmark. The programs are built as
# a user's would be, without sanitizers. SAMPLING_SECONDS=N sets the length of the benchmark's long run.

SAMPLED = build/tests/sampling
SAMPLED_PROGRAMS = $(addprefix $(SAMPLED)/,phases-O0 phases-O2 phases-frame-pointers changes refuse \
	waits libfirst.so libsecond.so libthin_proc.so)

$(addprefix $(SAMPLED)/phases-,O0 O2 frame-pointers): $(srcdir)/tests/sampling/phases.c
$(addprefix $(SAMPLED)/,changes refuse waits): $(SAMPLED)/%: $(srcdir)/tests/sampling/%.c
$(SAMPLED)/libfirst.so $(SAMPLED)/libsecond.so: $(srcdir)/tests/sampling/plugin.c
$(SAMPLED)/libthin_proc.so: $(srcdir)/tests/sampling/thin_proc.c
$(SAMPLED)/phases-O0: SAMPLED_FLAGS = -O0
$(SAMPLED)/phases-frame-pointers: SAMPLED_FLAGS = -fno-omit-frame-pointer
$(SAMPLED)/lib%.so: SAMPLED_FLAGS = -shared -fPIC -DPLUGIN_FUNCTION=$(basename $(@F))

$(SAMPLED_PROGRAMS): config.mk
	echo "  BUILD $@"
	mkdir -p $(@D)
	$(CC) -std=c11 -D_GNU_SOURCE $(WARNINGS) -g -O2 $(SAMPLED_FLAGS) $(filter %.c,$^) -pthread -ldl -o $@

test-programs: $(SAMPLED_PROGRAMS)

.PHONY: bench bench-sampling
ifeq ($(HAVE_CUDA),yes)
bench: bench-sampling
bench-sampling: all stand-in
	$(PYTHON) -B $(srcdir)/tests/bench/sampling.py build $(SAMPLING_SECONDS)
endif
