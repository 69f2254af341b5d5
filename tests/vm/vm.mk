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

# The x86 tier. Its guest runs the host's own build. Each machine's tests go to one worker, which boots it once.
X86_PROGRAMS := $(patsubst %.c,$(BUILD)/x86/bin/%,rival.c $(notdir $(wildcard tests/vm/x86/inside/*.c)))

$(BUILD)/x86/bin/rival: $(BUILD)/obj/tests/vm/inside/rival.o
$(filter-out %/rival,$(X86_PROGRAMS)): $(BUILD)/x86/bin/%: $(BUILD)/obj/tests/vm/x86/inside/%.o
$(X86_PROGRAMS):
	@mkdir -p $(@D)
	$(LINK) $^

.PHONY: test-x86 x86-programs
x86-programs: $(X86_PROGRAMS)

test-x86:
	+@$(PARALLEL_MAKE) --silent all test-programs x86-programs
	@rm -rf $(BUILD)/x86/results
	@tests/vm/x86/kernel.sh build >/dev/null
	@env -u MAKEFLAGS BUILD=$(BUILD) $(PYTHON) -m pytest -q -n $(JOBS) --dist loadgroup \
		--junitxml $(BUILD)/x86/results/x86.xml tests/vm/x86 $(PYTEST_FLAGS)
