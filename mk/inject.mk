# The library that the driver loads into the traced program.
ifeq ($(HAVE_CUDA),yes)

INJECT_LIBRARY = build/lib/gputrace/libgputrace-inject.so
INJECT_OBJECTS = $(call objects,collector/inject collector/adapters)

$(INJECT_OBJECTS): EXTRA_CFLAGS += $(CUDA_CFLAGS) -fPIC -fvisibility=hidden -fno-plt -pthread

# It is never unloaded: its thread and its callbacks stay until the process ends.
$(INJECT_LIBRARY): $(INJECT_OBJECTS)
	echo "  LINK  $@"
	mkdir -p $(@D)
	$(LINK) -shared -Wl,-z,nodelete,-z,now -o $@ $^ -pthread -ldl

all: $(INJECT_LIBRARY)

.PHONY: install-inject
install: install-inject
install-inject: $(INJECT_LIBRARY)
	install -D -m 644 $< "$(DESTDIR)$(prefix)/lib/gputrace/$(<F)"
INSTALLED += lib/gputrace/libgputrace-inject.so

endif
