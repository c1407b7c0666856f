# The recorder's benchmark and fuzzer. The benchmark needs 5 GB in the build folder; CALLS=N sets
# the length of its long run. `make fuzz-spool` needs clang, and runs for FUZZ_SECONDS. Keep an
# input that it finds, once fixed, in tests/fuzz/spool: `make check` runs those.

FUZZ_SECONDS ?= 60
SPOOL_FUZZ_SOURCES = $(addprefix $(srcdir)/,tests/fuzz/spool.c \
	$(call sources,$(call folders,common schemas store collector/record))) build/gen/rows.c

test-programs: build/tests/fuzz/spool
build/tests/fuzz/spool: build/obj/tests/fuzz/spool.o $(RECORD) $(CORE)
	mkdir -p $(@D)
	$(LINK) $^ $(DW_LIBS) $(CORE_LIBS) -o $@

build/fuzz/spool: $(SPOOL_FUZZ_SOURCES) $(shell find $(srcdir)/collector/record $(srcdir)/schemas -name '*.h') \
		| generated
	echo "  BUILD $@"
	mkdir -p $(@D)
	clang $(BASE_CFLAGS) -DGT_LIBFUZZER -O1 -g -fsanitize=fuzzer,address,undefined \
		-fno-sanitize-recover=all $(SPOOL_FUZZ_SOURCES) $(DW_LIBS) $(SQLITE_LIBS) -liberty -lm -o $@

.PHONY: bench bench-record fuzz fuzz-spool
fuzz: fuzz-spool
fuzz-spool: build/fuzz/spool
	mkdir -p $<-corpus
	$(PYTHON) -B $(srcdir)/tests/lib/made_spool.py $<-corpus
	TMPDIR=$(if $(wildcard /dev/shm),/dev/shm,/tmp) $< -max_total_time=$(FUZZ_SECONDS) -max_len=4096 \
		-timeout=20 -close_fd_mask=2 -artifact_prefix=$<- $<-corpus $(wildcard $(srcdir)/tests/fuzz/spool)

ifeq ($(HAVE_CUDA),yes)
bench: bench-record
bench-record: all stand-in
	$(PYTHON) $(srcdir)/tests/bench/recording.py build $(CALLS)
endif
