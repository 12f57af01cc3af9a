# SPDX-License-Identifier: GPL-2.0
#
# `make install`, `make uninstall` and `make deb`: see docs/install.md.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
MANDIR ?= $(PREFIX)/share/man
DOCDIR ?= $(PREFIX)/share/doc/iotrace
COMPLETIONDIR ?= $(PREFIX)/share/bash-completion/completions
UNITDIR ?= $(PREFIX)/lib/systemd/system
# modprobe and DKMS look in these whatever the prefix.
MODULES_ROOT ?= /lib/modules
DKMSDIR ?= /usr/src/iotrace-$(IOTRACE_VERSION)

MANUALS := $(patsubst docs/man/%.scd,%,$(wildcard docs/man/*.scd))
BUILT_MANUALS := $(if $(shell command -v scdoc),$(MANUALS:%=$(BUILD)/man/%))
COMPLETIONS := $(notdir $(basename $(wildcard packaging/completion/*.bash)))
DKMS_SOURCES = packaging/dkms.mk Kbuild cps/Kbuild cps/cps-tracer.h $(filter-out %.mod.c,$(shell \
	find module cps/runtime cps/kbuild -name '*.[ch]' -o -name '*.mk' -o -name '*.sh'))

$(BUILD)/man/%: docs/man/%.scd
	$(call step,SCDOC,$<)scdoc <$< >$@

.PHONY: man cps_tracer install install-tools install-modules install-dkms uninstall deb
man: $(MANUALS:%=$(BUILD)/man/%)

cps_tracer:
	$(MAKE) -C cps cps_tracer

install: install-tools install-modules

install-tools: $(READER) cps_tracer $(BUILT_MANUALS)
	install -D -m 755 $(READER) "$(DESTDIR)$(BINDIR)/iotrace-reader"
	install -D -m 755 cps/cps_tracer "$(DESTDIR)$(BINDIR)/cps_tracer"
	install -D -m 644 -t "$(DESTDIR)$(DOCDIR)" $(wildcard README.md docs/*.md docs/*.png docs/*.sql) \
		packaging/prometheus/iotrace.rules.yml
	$(if $(BUILT_MANUALS),install -D -m 644 -t "$(DESTDIR)$(MANDIR)/man1" $(BUILT_MANUALS),\
		@echo "Left out: the manual pages, which need scdoc.")
	for name in $(COMPLETIONS); do \
		install -D -m 644 packaging/completion/$$name.bash \
			"$(DESTDIR)$(COMPLETIONDIR)/$$name" || exit; \
	done
	sed 's|@BINDIR@|$(BINDIR)|' packaging/iotrace.service.in | \
		install -D -m 644 /dev/stdin "$(DESTDIR)$(UNITDIR)/iotrace.service"

install-modules: iotrace.ko cps
	scripts/install-modules.sh install "$(DESTDIR)" $(MODULES_ROOT) iotrace.ko cps/cps.ko

install-dkms:
	install -d "$(DESTDIR)$(DKMSDIR)"
	tar -c --mode=go=rX $(DKMS_SOURCES) | tar -x --no-same-owner -C "$(DESTDIR)$(DKMSDIR)"
	sed 's|@VERSION@|$(IOTRACE_VERSION)|' packaging/dkms.conf.in >"$(DESTDIR)$(DKMSDIR)/dkms.conf"

uninstall:
	rm -f "$(DESTDIR)$(BINDIR)/iotrace-reader" "$(DESTDIR)$(BINDIR)/cps_tracer" \
		"$(DESTDIR)$(UNITDIR)/iotrace.service" $(MANUALS:%="$(DESTDIR)$(MANDIR)/man1/%") \
		$(COMPLETIONS:%="$(DESTDIR)$(COMPLETIONDIR)/%")
	rm -rf "$(DESTDIR)$(DOCDIR)"
	scripts/install-modules.sh remove "$(DESTDIR)" $(MODULES_ROOT)

deb:
	@scripts/deps.sh build deb
	@packaging/build-deb.sh $(IOTRACE_VERSION) $(BUILD)/deb
