# The man page, bash completion and docs, and the three ways to ship: `make dist` (source),
# `make deb` and `make bundle` (for machines with no root). Each leaves its files in build/release.

MANUAL = build/share/man/man1/gputrace.1
RELEASE = gputrace-$(VERSION)
BUNDLE = $(RELEASE)-linux-$(shell uname -m)
DIST = build/release/$(RELEASE).tar.gz

all: $(MANUAL)
$(MANUAL): $(srcdir)/packaging/manual.awk $(srcdir)/packaging/gputrace.1.in build/bin/gputrace
	mkdir -p $(@D)
	awk -v program=build/bin/gputrace -v version=$(VERSION) -f $(wordlist 1,2,$^) >$@

.PHONY: install-docs dist deb bundle check-release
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

# The other two are built from the source release, which shows that it lacks nothing.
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

# GTK and Graphviz load plug-ins from fixed folders, so they cannot be moved.
bundle: dist
	$(call unpack,build/bundle)
	cd build/bundle/$(RELEASE) && ./configure --prefix=/ --without-gtk --without-graphviz \
		$(SAME_CUDA) CC="$(CC)" CFLAGS="$(CFLAGS)" CPPFLAGS="$(CPPFLAGS)" LDFLAGS="$(LDFLAGS)"
	$(MAKE) --no-print-directory -C build/bundle/$(RELEASE) install DESTDIR=../$(BUNDLE)
	$(srcdir)/packaging/relocate.sh build/bundle/$(BUNDLE)
	$(PACK) -f build/release/$(BUNDLE).tar.gz -C build/bundle $(BUNDLE)
	echo build/release/$(BUNDLE).tar.gz

check-release: all test-programs
	$(RUN_TESTS) release
