CUBLAS_START = $(addprefix build/samples/cublas-start,-pg -malloc) build/samples/cublas-start
$(CUBLAS_START): $(srcdir)/samples/memory/cublas-start.c
$(CUBLAS_START): SAMPLE_LIBS = -lcublas
build/samples/cublas-start-pg: SAMPLE_FLAGS = -pg
build/samples/cublas-start-malloc: SAMPLE_FLAGS = -fno-builtin
build/samples/layers: SAMPLE_LIBS = -lcuda
build/samples/handles: SAMPLE_LIBS = -lcublas -lcusparse -lcufft -lcusolver -ldl
build/samples/segment build/samples/leak: $(srcdir)/collector/include/gputrace.h

# OpenACC needs a GCC with its nvptx compiler: Debian's gcc-offload-nvptx. GCC 12 knows no GPU
# after sm_80, and today's ptxas refuses the older PTX that its libraries hold; the driver takes it.
ACC_CC ?= gcc
ACC_PLUGIN := $(shell $(ACC_CC) -print-file-name=libgomp-plugin-nvptx.so.1 2>/dev/null)
ifeq ($(filter /%,$(ACC_PLUGIN)),)
SAMPLES := $(filter-out %/acc-host %/libacc-smooth.so,$(SAMPLES))
else
KIT_LIBRARIES += $(ACC_PLUGIN)
build/samples/acc-host: build/samples/libacc-smooth.so
build/samples/libacc-smooth.so: SAMPLE_CC = $(ACC_CC)
build/samples/libacc-smooth.so: SAMPLE_FLAGS = -fopenacc -foffload=nvptx-none \
	-foffload-options='-misa=sm_80 -Wa,--no-verify' -fcf-protection=none
endif
