# `make lint` checks layout, structure, likely bugs, shell scripts and Python types; `make format`
# fixes layout. F="FILE..." narrows either.

F = $(shell cd $(srcdir) && git ls-files --cached --others --exclude-standard)
LINT_FILES = $(wildcard $(addprefix $(srcdir)/,$(F)))
LINT_LAYOUT = $(filter %.c %.h %.cu %.cuh %.cpp,$(LINT_FILES))
LINT_SHELL = $(shell grep -lIE -m1 '^\#!(/bin/|/usr/bin/env )(ba)?sh|^\# shellcheck shell=' $(LINT_FILES) /dev/null)
LINT_PYTHON = $(filter-out $(srcdir)/tests/%,$(filter %.py,$(LINT_FILES)))
TIDY_FLAGS = $(BASE_CFLAGS) $(CUDA_CFLAGS) $(GTK_CFLAGS) $(GVC_CFLAGS) \
	-I$(srcdir)/collector/include
TIDY_TARGETS := $(addprefix tidy/,$(filter %.c,$(if $(filter lint%,$(MAKECMDGOALS)),$(LINT_FILES))))

.PHONY: format lint lint-layout lint-structure lint-c lint-shell lint-python $(TIDY_TARGETS)
format:
	$(if $(LINT_LAYOUT),clang-format -i $(LINT_LAYOUT))

lint: lint-layout lint-structure lint-shell lint-python lint-c

lint-layout:
	$(if $(LINT_LAYOUT),clang-format --dry-run -Werror $(LINT_LAYOUT))

lint-structure:
	$(PYTHON) $(srcdir)/mk/structure.py $(srcdir)

lint-shell:
	$(if $(LINT_SHELL),shellcheck -x $(LINT_SHELL))

lint-python:
	$(if $(LINT_PYTHON),mypy --config-file $(srcdir)/mypy.ini --cache-dir build/mypy $(LINT_PYTHON))

lint-c: $(TIDY_TARGETS)
# The static analyzer gives up on a function after TIDY_NODES states. Its own default is 225000.
TIDY_NODES = 60000
$(TIDY_TARGETS): tidy/%: | generated
	clang-tidy --quiet $* -- $(TIDY_FLAGS) -fno-caret-diagnostics \
		-Xclang -analyzer-config -Xclang max-nodes=$(TIDY_NODES)
