# `guest-root` lays out in $(BUILD)/guest/root what the guest adds to Debian: the product, as `make install` leaves it,
# and the tests' own programs. The tests call it, after `lab.sh setup`.

GUEST_PROGRAMS := $(patsubst tests/vm/inside/%.c,%,$(wildcard tests/vm/inside/*.c))

.PHONY: guest-root guest-install
guest-root:
	+@$(PARALLEL_MAKE) BUILD=$(BUILD)/guest CC='tests/vm/lab.sh cc' PKG_CONFIG='tests/vm/lab.sh pkg-config' \
		AR=aarch64-linux-gnu-ar CFLAGS=-O1 CPPFLAGS= LDFLAGS= PREFIX=/usr DESTDIR=$(BUILD)/guest/root guest-install

# Static, so that starting one takes few instructions.
$(addprefix $(BUILD)/,$(GUEST_PROGRAMS)): $(BUILD)/%: $(BUILD)/obj/tests/vm/inside/%.o
	$(LINK) -static $^

guest-install: install $(addprefix $(BUILD)/,$(GUEST_PROGRAMS))
	install -t $(DESTDIR)/usr/bin $(addprefix $(BUILD)/,$(GUEST_PROGRAMS))
	install tests/vm/inside/init.sh $(DESTDIR)/init
	install tests/vm/inside/agent.sh $(DESTDIR)/usr/bin/agent
	install -D -m 644 -t $(DESTDIR)/usr/lib/systemd/system tests/vm/inside/agent.service
