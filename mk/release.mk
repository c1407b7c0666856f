# The man page, bash completion and docs, and the ways to ship: `make dist` (source), `make deb`,
# and for machines with no root `make bundle` and `make wheel`. Each leaves its files in build/release.

MANUAL = build/share/man/man1/gputrace.1
RELEASE = gputrace-$(VERSION)
BUNDLE = $(RELEASE)-linux-$(shell uname -m)
DIST = build/release/$(RELEASE).tar.gz

all: $(MANUAL)
$(MANUAL): $(srcdir)/packaging/manual.awk $(srcdir)/packaging/gputrace.1.in build/bin/gputrace
	mkdir -p $(@D)
	awk -v program=build/bin/gputrace -v version=$(VERSION) -f $(wordlist 1,2,$^) >$@

.PHONY: install-docs dist deb bundle wheel check-release
INSTALLED += share/man/man1/gputrace.1 share/bash-completion/completions/gputrace share/doc/gputrace
install: install-docs
install-docs: $(MANUAL)
	install -D -m 644 $< "$(DESTDIR)$(datadir)/man/man1/gputrace.1"
	install -D -m 644 $(srcdir)/packaging/gputrace.bash \
		"$(DESTDIR)$(datadir)/bash-completion/completions/gputrace"
	for file in $(patsubst $(srcdir)/%,%,$(wildcard $(addprefix $(srcdir)/,LICENSE README.md \
			docs/*.* docs/*/*.* schemas/*.sql schemas/*.json))); do \
		install -D -m 644 $(srcdir)/$$file "$(DESTDIR)$(datadir)/doc/gputrace/$$file" || exit; \
	done

PACK = tar --sort=name --owner=0 --group=0 --numeric-owner --mode=go-w,a+rX -cz
# An unpacked release has no git to list its files.
LIST_SOURCES = if [ -e .git ]; then git ls-files -z; else find * .??* ! -type d ! -path 'build*/*' \
	! -path Makefile ! -path 'config.*' ! -path '*/__pycache__/*' -print0; fi

dist:
	mkdir -p build/release
	(cd $(srcdir) && ($(LIST_SOURCES)) | $(PACK) --null -T - --transform 's,^,$(RELEASE)/,S') >$(DIST)
	echo $(DIST)

# The others are built from the source release, which shows that it lacks nothing.
unpack = rm -rf $(1) && mkdir -p $(1) && tar -xzf $(DIST) -C $(1)
SAME_CUDA = $(if $(filter yes,$(HAVE_CUDA)),--with-cuda=$(abspath $(CUDA_HOME)),--without-cuda)

deb: dist
	$(call unpack,build/deb)
	cp -R $(srcdir)/packaging/debian build/deb/$(RELEASE)/
	printf 'gputrace ($(VERSION)) unstable; urgency=medium\n\n  * Version $(VERSION).\n\n -- %s  %s\n' \
		"$$(sed -n 's/^Maintainer: //p' $(srcdir)/packaging/debian/control)" "$$(date -R)" \
		>build/deb/$(RELEASE)/debian/changelog
	cd build/deb/$(RELEASE) && MAKEFLAGS= CONFIGURE_OPTIONS="$(SAME_CUDA)" \
		dpkg-buildpackage --build=binary --no-sign
	mv build/deb/*.deb build/release/
	ls build/release/*.deb

# The folder of the compiler for glibc 2.28. With TOOLCHAIN= the bundle is built with this system's.
TOOLCHAIN := $(if $(shell command -v micromamba),build/toolchain)
TOOLS = $(abspath $(TOOLCHAIN))
# The system's folder comes last, for the headers of the demangler and of a distribution's CUDA.
PORTABLE_SETTINGS = CC="$(TOOLS)/bin/x86_64-conda-linux-gnu-gcc" PKG_CONFIG="$(TOOLS)/bin/pkg-config" \
	CPPFLAGS="-isystem $(TOOLS)/include -idirafter /usr/include" LDFLAGS= PKG_CONFIG_PATH=
SYSTEM_SETTINGS = CC="$(CC)" CPPFLAGS="$(CPPFLAGS)" LDFLAGS="$(LDFLAGS)"

ifneq ($(TOOLCHAIN),)
bundle: $(TOOLCHAIN)/complete
$(TOOLCHAIN)/complete: $(srcdir)/packaging/toolchain.sh
	$< "$(TOOLS)"
else ifneq ($(filter wheel,$(MAKECMDGOALS)),)
$(error the wheel is built for glibc 2.28, with a compiler that micromamba fetches; install \
	micromamba, or use `pip wheel .` to make a wheel for this machine alone)
endif

# GTK and Graphviz load plug-ins from fixed folders, so they cannot be moved.
bundle: dist
	$(call unpack,build/bundle)
	cd build/bundle/$(RELEASE) && env $(if $(TOOLCHAIN),$(PORTABLE_SETTINGS),$(SYSTEM_SETTINGS)) \
		./configure --prefix=/ --without-gtk --without-graphviz $(SAME_CUDA) CFLAGS="$(CFLAGS)"
	$(MAKE) --no-print-directory -C build/bundle/$(RELEASE) install DESTDIR=../$(BUNDLE)
	$(srcdir)/packaging/relocate.sh build/bundle/$(BUNDLE)
	$(PACK) -f build/release/$(BUNDLE).tar.gz -C build/bundle $(BUNDLE)
	echo build/release/$(BUNDLE).tar.gz

wheel: bundle
	"$(TOOLS)/bin/python" -B build/bundle/$(RELEASE)/packaging/wheel_backend.py \
		build/bundle/$(BUNDLE) build/release

check-release: all test-programs
	$(RUN_TESTS) release
