# The stand-ins for the driver, the runtime and CUPTI, and the program that tests run on them.
ifeq ($(HAVE_CUDA),yes)

FAKE = build/tests/fake-cupti
fake_objects = $(patsubst %,build/obj/tests/fake-cupti/%.o,$(1))
FAKE_LIBRARIES = $(addprefix $(FAKE)/,libcuda.so.1 libcudart.so.13 libcupti.so.13 libplugin.so \
	libnvidia-ml.so.1 libdaemon.so)
# The one for NCCL needs NVTX's payload extension, which older toolkits lack.
FAKE_NCCL = $(if $(wildcard $(CUDA_HOME)/include/nvtx3/nvToolsExtPayload.h), \
	$(FAKE)/libnccl.so.2 $(FAKE)/nccl-job)

# Every function keeps its frame, so that tests know what a stack holds.
$(call objects,tests/fake-cupti): EXTRA_CFLAGS += $(CUDA_CFLAGS) -fPIC -pthread -g \
	-fno-optimize-sibling-calls -Wno-deprecated-declarations
$(call fake_objects,callbacks): build/gen/fake_callback_names.h
generated: build/gen/fake_callback_names.h

build/gen/fake_callback_names.h: config.mk
	mkdir -p $(@D)
	printf '#include <cupti_%s_cbid.h>\n' driver runtime | $(CC) $(CUDA_CFLAGS) -E -P -x c - | \
		sed -En 's/^ *CUPTI_(DRIVER|RUNTIME)_TRACE_CBID_(_*cu[^ ]*) *= *([0-9]+).*/\1(\3, "\2")/p' >$@

$(FAKE)/libcuda.so.1: $(call fake_objects,gpu driver memory charges)
$(FAKE)/libnvidia-ml.so.1: $(call fake_objects,nvml)
$(FAKE)/libcudart.so.13: $(call fake_objects,runtime) $(FAKE)/libcuda.so.1
$(FAKE)/libcupti.so.13: $(call fake_objects,callbacks buffers) $(FAKE)/libcuda.so.1
$(FAKE)/libplugin.so: $(call fake_objects,plugin) $(FAKE)/libcudart.so.13
$(FAKE)/libdaemon.so: $(call fake_objects,daemon) $(FAKE)/libcudart.so.13
$(FAKE)/libnccl.so.2: $(call fake_objects,nccl) $(FAKE)/libcudart.so.13 $(FAKE)/libcuda.so.1
$(FAKE)/nccl-job: $(call fake_objects,nccl_job) $(FAKE)/libnccl.so.2 $(FAKE)/libcudart.so.13 \
	$(FAKE)/libcuda.so.1
$(FAKE)/app: $(call fake_objects,app app_cuda app_other app_stand_in) \
	$(FAKE)/libcudart.so.13 $(FAKE)/libcuda.so.1

# An RPATH, unlike a RUNPATH, comes before a real CUDA in LD_LIBRARY_PATH.
$(FAKE_LIBRARIES) $(FAKE_NCCL) $(FAKE)/app:
	echo "  LINK  $@"
	mkdir -p $(@D)
	$(LINK) $(if $(filter lib%,$(@F)),-shared -Xlinker -soname=$(@F)) $^ -pthread -ldl \
		-Wl,--disable-new-dtags,-rpath,'$$ORIGIN' -o $@

build/tests/gpu/app: $(srcdir)/tests/gpu/app_real.cu $(call fake_objects,app app_cuda app_other)
	echo "  BUILD $@"
	mkdir -p $(@D)
	$(NVCC) -std=c++17 -g -arch=$(CUDA_ARCH) -I$(srcdir) $^ -L$(CUDA_HOME)/lib64 \
		-L$(CUDA_HOME)/lib64/stubs -lcuda -o $@
check-gpu: $(if $(and $(NVCC),$(wildcard /dev/nvidiactl /dev/dxg)),build/tests/gpu/app)

.PHONY: stand-in
stand-in: $(FAKE_LIBRARIES) $(FAKE_NCCL) $(FAKE)/app
test-programs: stand-in

endif
