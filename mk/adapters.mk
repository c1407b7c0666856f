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

# For the tests, on the stand-in for CUDA. Its libc10_cuda is sealed, which is the harder case.
ifeq ($(HAVE_CUDA),yes)
POOL_TESTS = $(addprefix build/tests/fake-cupti/,announce libc10.so libc10_cuda.so)
$(call objects,tests/pools): EXTRA_CFLAGS += $(CUDA_CFLAGS) -I$(srcdir)/collector/include -fPIC -g
build/tests/fake-cupti/announce: build/obj/tests/pools/announce.o
build/tests/fake-cupti/libc10.so: build/obj/tests/pools/c10.o
build/tests/fake-cupti/libc10_cuda.so: build/obj/tests/pools/c10_cuda.o \
	build/tests/fake-cupti/libc10.so
$(POOL_TESTS): build/tests/fake-cupti/libcudart.so.13
	echo "  LINK  $@"
	$(LINK) $(if $(filter %.so,$@),-shared -Xlinker -soname=$(@F)) $(filter %.o,$^) \
		$(filter-out %.o,$^) -pthread -ldl -Wl,-z,relro,-z,now,--disable-new-dtags,-rpath,'$$ORIGIN' -o $@
stand-in: $(POOL_TESTS)
endif
