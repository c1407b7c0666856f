# What the adapters need beside the injected library, which holds their C code: the Python side,
# and the public header. The header is of use without CUDA too.

ADAPTER_SCRIPTS = $(patsubst $(srcdir)/collector/adapters/%,build/lib/gputrace/%, \
	$(wildcard $(srcdir)/collector/adapters/python/*.py))

build/lib/gputrace/python/%.py: $(srcdir)/collector/adapters/python/%.py
	install -D -m 644 $< $@

build/include/gputrace.h: $(srcdir)/collector/include/gputrace.h
	install -D -m 644 $< $@

all: build/include/gputrace.h $(if $(filter yes,$(HAVE_CUDA)),$(ADAPTER_SCRIPTS))

.PHONY: install-adapters
install: install-adapters
install-adapters: build/include/gputrace.h $(if $(filter yes,$(HAVE_CUDA)),$(ADAPTER_SCRIPTS))
	for path in $(^:build/%=%); do install -D -m 644 "build/$$path" "$(DESTDIR)$(prefix)/$$path" || exit; done
INSTALLED += include/gputrace.h lib/gputrace/python

.PHONY: bench-pools
bench-gpu: bench-pools
bench-pools: all
	$(PYTHON) $(srcdir)/tests/bench/gpu/pools.py
