# The samples. nvcc is slow, so `all` leaves them out. samples/DIR/NAME.cu or NAME.c becomes
# build/samples/NAME, and libNAME becomes a shared library. samples/manual/ is never built.

# For another machine, name its GPU: `make samples CUDA_ARCH=sm_90`. sm_75 runs on any later one.
CUDA_ARCH ?= $(if $(wildcard /dev/nvidiactl),native,sm_75)

SAMPLE_SOURCES := $(filter-out $(srcdir)/samples/manual/%, \
	$(sort $(wildcard $(srcdir)/samples/*/*.cu $(srcdir)/samples/*/*.c)))
sample_name = $(basename $(notdir $(1)))
sample_target = build/samples/$(call sample_name,$(1))$(if $(filter lib%,$(notdir $(1))),.so)
SAMPLES := $(foreach source,$(SAMPLE_SOURCES),$(call sample_target,$(source)))

SAMPLE_DEBUG = -g
SAMPLE_HOST_FLAGS = -O2 $(SAMPLE_DEBUG) -Wall -Wextra $(if $(filter %.so,$@),-fPIC)
SAMPLE_PATHS = -I$(abspath $(srcdir)) -I$(abspath $(srcdir))/collector/include \
	-Lbuild/samples -L$(CUDA_HOME)/lib64 -L$(CUDA_HOME)/lib64/stubs \
	-Xlinker -rpath -Xlinker '$$ORIGIN:$(CUDA_HOME)/lib64' $(if $(filter %.so,$@),-shared)
SAMPLE_CUDART = shared
SAMPLE_CC = $(CC)
sample_command.cu = $(NVCC) -std=c++17 -arch=$(CUDA_ARCH) -cudart $(SAMPLE_CUDART) \
	$(addprefix -Xcompiler=,$(SAMPLE_HOST_FLAGS))
sample_command.c = $(SAMPLE_CC) -std=c11 -D_GNU_SOURCE $(CUDA_CFLAGS) $(SAMPLE_HOST_FLAGS)
sample_libraries.c = -Wl,--as-needed -lcudart -ldl

# A sample sets SAMPLE_FLAGS and SAMPLE_LIBS on its target, here or in its folder's rules.mk.
define sample_rule
$(call sample_target,$(1)): $(1) $(wildcard $(srcdir)/samples/*.h $(dir $(1))*.h)
	echo "  BUILD $$@"
	mkdir -p $$(@D)
	$$(sample_command$(suffix $(1))) $$(SAMPLE_PATHS) $$(SAMPLE_FLAGS) $(abspath $(1)) -o $$@ \
		$$(SAMPLE_LIBS) $$(sample_libraries$(suffix $(1)))
endef
$(foreach source,$(SAMPLE_SOURCES),$(eval $(call sample_rule,$(source))))

build/samples/free-in-loop: SAMPLE_CUDART = static
build/samples/libtridiag.so build/samples/libfilter.so: SAMPLE_DEBUG =
build/samples/libtridiag.so: SAMPLE_LIBS = -lcusparse
build/samples/tridiagonal: private SAMPLE_LIBS = -ltridiag -lcusparse
build/samples/tridiagonal: build/samples/libtridiag.so
build/samples/lazy-load: private SAMPLE_LIBS = -lfilter -lcuda
build/samples/lazy-load: build/samples/libfilter.so
build/samples/blocking-calls: SAMPLE_LIBS = -lcuda -lcublas -lcusparse -lcufft

include $(wildcard $(srcdir)/samples/*/rules.mk)

# With CUDA12_HOME naming a CUDA 12 toolkit, the GPU tests also record a program built with it.
CUDA12_APP = $(if $(CUDA12_HOME),build/tests/gpu/cuda12/free-in-loop)
build/tests/gpu/cuda12/free-in-loop: $(srcdir)/samples/waits/free-in-loop.cu
	echo "  BUILD $@"
	mkdir -p $(@D)
	cp -L $(wildcard $(foreach folder,lib lib64 extras/CUPTI/lib64, \
		$(addprefix $(CUDA12_HOME)/$(folder)/,libcudart.so.12 libcupti.so.12))) $(@D)
	$(CUDA12_HOME)/bin/nvcc -ccbin $(CC) -std=c++17 -arch=$(CUDA_ARCH) -cudart shared -O2 -g \
		-I$(abspath $(srcdir)) $(abspath $<) -o $@ -lstdc++ -Xlinker -rpath -Xlinker '$$ORIGIN'

.PHONY: samples bench-savings recordings gpu-kit
ifeq ($(NVCC),)
samples:
	echo "The samples need nvcc: install the CUDA toolkit and run configure again." >&2
	exit 2
else
samples: $(SAMPLES)
endif

# On a GPU these two record into RUNS whatever it lacks; elsewhere they work from what it holds.
RUNS ?= $(if $(wildcard /dev/nvidiactl),build/runs,$(srcdir)/samples/recordings)
SAMPLES_ON_GPU = $(if $(wildcard /dev/nvidiactl),samples)

check-gpu: $(SAMPLES_ON_GPU) $(CUDA12_APP)

bench-savings: all $(SAMPLES_ON_GPU)
	$(PYTHON) $(srcdir)/samples/tools/savings.py $(RUNS)

recordings: all $(SAMPLES_ON_GPU)
	$(PYTHON) $(srcdir)/samples/tools/refresh.py $(RUNS)

# KIT_LIBRARIES names libraries that samples open with dlopen, which ldd cannot find.
gpu-kit: all samples build/tests/gpu/app $(CUDA12_APP) bundle
	rm -rf build/kit
	$(srcdir)/samples/tools/pack-kit.sh build build/kit $(KIT_LIBRARIES)
