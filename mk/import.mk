# The importers' benchmark and fuzzer. The benchmark needs 3 GB in the build folder; EVENTS=N sets
# its smaller size. `make fuzz-json` needs clang, and runs for FUZZ_SECONDS. Keep an input that it
# finds, once fixed, in tests/fuzz/json: `make check` runs those.

FUZZ_SECONDS ?= 60
JSON_FUZZ_SOURCES = $(addprefix $(srcdir)/,tests/fuzz/json.c $(filter-out %/import.c %/inserter.c, \
	$(call sources,$(call folders,common schemas store analyzer/import)))) build/gen/rows.c

build/tests/bench/bare_json: build/obj/tests/bench/bare_json.o
	mkdir -p $(@D)
	$(LINK) $^ $(YAJL_LIBS) -o $@

build/fuzz/json: $(JSON_FUZZ_SOURCES) $(shell find $(srcdir)/analyzer/import -name '*.h') | generated
	echo "  BUILD $@"
	mkdir -p $(@D)
	clang $(BASE_CFLAGS) -O1 -g -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
		-DGT_SORTER_BYTES=512 $(JSON_FUZZ_SOURCES) $(SQLITE_LIBS) $(YAJL_LIBS) $(ZLIB_LIBS) \
		-liberty -lm -o $@

.PHONY: bench bench-import fuzz fuzz-json
bench: bench-import
bench-import: build/bin/gputrace build/tests/bench/bare_json
	$(PYTHON) $(srcdir)/tests/bench/importing.py build $(EVENTS)

fuzz: fuzz-json
fuzz-json: build/fuzz/json
	mkdir -p $<-corpus
	$< -max_total_time=$(FUZZ_SECONDS) -max_len=2048 -timeout=10 -artifact_prefix=$<- \
		-dict=$(srcdir)/tests/fuzz/json.dict $<-corpus $(srcdir)/tests/fuzz/json
