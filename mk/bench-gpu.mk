# What tracing costs on a GPU. BENCH_OPTIONS go to tests/bench/gpu/overhead.py.

BENCH_GPU_PROGRAMS = build/tests/bench/launches build/tests/bench/libfloor.so

build/tests/bench/launches: $(srcdir)/tests/bench/gpu/launches.cu
	echo "  BUILD $@"
	mkdir -p $(@D)
	$(NVCC) -std=c++17 -O2 -g -arch=$(CUDA_ARCH) -L$(CUDA_HOME)/lib64 $< -o $@

build/tests/bench/libfloor.so: $(srcdir)/tests/bench/gpu/floor.c config.mk
	echo "  BUILD $@"
	mkdir -p $(@D)
	$(CC) $(BASE_CFLAGS) $(WARNINGS) $(CFLAGS) $(CUDA_CFLAGS) -fPIC -shared $< -ldl -o $@ \
		-Wl,-rpath,$(CUDA_HOME)/lib64:$(CUDA_HOME)/extras/CUPTI/lib64

.PHONY: bench-gpu
bench-gpu: all $(if $(and $(NVCC),$(wildcard /dev/nvidiactl /dev/dxg)),$(BENCH_GPU_PROGRAMS))
	$(PYTHON) $(srcdir)/tests/bench/gpu/overhead.py $(BENCH_OPTIONS)
