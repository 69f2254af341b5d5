# `make install` and `make uninstall`.

BINDIR ?= $(PREFIX)/bin
DATADIR ?= $(PREFIX)/share
UNITDIR ?= $(PREFIX)/lib/systemd/system
ZSHDIR ?= $(DATADIR)/zsh/site-functions
# The programs look for it here, whatever PREFIX is.
CONFIG := /etc/pmud/pmud.conf

# SOURCE:DESTINATION for each file but the programs and the configuration
into = $(foreach file,$(wildcard $(1)),$(file):$(2)/$(notdir $(file)))
INSTALLED_FILES = \
	$(call into,systemd/*.service systemd/*.socket,$(UNITDIR)) \
	systemd/pmud.sysusers:$(PREFIX)/lib/sysusers.d/pmud.conf \
	$(call into,systemd/*.conf,$(DATADIR)/pmud/systemd) \
	$(call into,conf/prometheus/*.yml,$(DATADIR)/pmud/prometheus) \
	$(call into,conf/opentelemetry/*.yml,$(DATADIR)/pmud/opentelemetry) \
	$(call into,conf/grafana/*.json,$(DATADIR)/pmud/grafana) \
	$(foreach section,1 5 8,$(call into,docs/man/*.$(section),$(DATADIR)/man/man$(section))) \
	$(foreach file,$(wildcard conf/completion/*.bash), \
		$(file):$(DATADIR)/bash-completion/completions/$(basename $(notdir $(file)))) \
	$(call into,conf/completion/_*,$(ZSHDIR))

.PHONY: install uninstall
install: all
	install -D -t '$(DESTDIR)$(BINDIR)' $(BUILD)/pmud $(BUILD)/pmctl
	@for pair in $(INSTALLED_FILES); do install -D -m 644 $${pair%%:*} '$(DESTDIR)'$${pair#*:} || exit; done
	sed -i 's|=/usr/bin/|=$(BINDIR)/|' $(foreach unit,$(wildcard systemd/*.service),'$(DESTDIR)$(UNITDIR)/$(notdir $(unit))')
	install -d '$(DESTDIR)$(CONFIG).d' '$(DESTDIR)$(dir $(CONFIG))events.d'
	[ -e '$(DESTDIR)$(CONFIG)' ] || install -m 644 conf/pmud.conf '$(DESTDIR)$(CONFIG)'
	@[ -n '$(DESTDIR)' ] || echo 'To start it: systemd-sysusers && systemctl daemon-reload && systemctl enable --now pmud'

# A configuration that was changed stays, and so does the user.
uninstall:
	rm -f '$(DESTDIR)$(BINDIR)/pmud' '$(DESTDIR)$(BINDIR)/pmctl'
	@for pair in $(INSTALLED_FILES); do rm -f '$(DESTDIR)'$${pair#*:} || exit; done
	! cmp -s conf/pmud.conf '$(DESTDIR)$(CONFIG)' || rm '$(DESTDIR)$(CONFIG)'
	@for folder in '$(DESTDIR)$(DATADIR)/pmud' '$(DESTDIR)$(dir $(CONFIG))'; do \
		[ ! -d "$$folder" ] || find "$$folder" -type d -empty -delete; \
	done
