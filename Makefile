VERSION := 0.1.0

BUILD ?= build
PREFIX ?= /usr/local
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config
BPF ?= yes

WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wundef -Wvla \
	-Wwrite-strings -Wpointer-arith -Wimplicit-fallthrough

# The libraries are listed in make/libraries. Expanded on first use, so that `make deps` works before they are there.
LIBRARIES = BPF='$(BPF)' CC='$(CC)' PKG_CONFIG='$(PKG_CONFIG)' LDFLAGS='$(LDFLAGS)' make/library.sh
PACKAGE_CFLAGS = $(eval PACKAGE_CFLAGS := $$(shell $(LIBRARIES) cflags))$(PACKAGE_CFLAGS)
DAEMON_LIBS = $(shell $(LIBRARIES) libs pmud) -lresolv -ldl -lm -pthread
CLIENT_LIBS = $(shell $(LIBRARIES) libs pmctl) -lresolv -ldl -lm
LIBRARIES_CHECKED = $(BUILD)/libraries-checked-bpf-$(BPF)

ALL_CPPFLAGS = -I. -I$(BUILD) -D_GNU_SOURCE -DPMUD_VERSION='"$(VERSION)"' $(PACKAGE_CFLAGS) $(CPPFLAGS)
ALL_CFLAGS = -std=gnu11 $(WARNINGS) $(CFLAGS)
LINK = $(CC) $(ALL_CFLAGS) -Wl,--as-needed $(LDFLAGS) -o $@

COMMON_SOURCES := $(sort $(wildcard common/*/*.c))
BPF_SOURCES_no := daemon/bpf/absent.c
BPF_SOURCES_yes := daemon/bpf/loader.c daemon/bpf/os-bpf.c
DAEMON_SOURCES := $(sort $(BPF_SOURCES_$(BPF)) $(filter-out %.bpf.c $(BPF_SOURCES_no) $(BPF_SOURCES_yes), \
	$(wildcard daemon/*.c daemon/*/*.c daemon/*/*/*.c)))
CLIENT_SOURCES := $(sort $(wildcard clients/pmctl/*.c clients/pmctl/*/*.c clients/pmctl/*/*/*.c))
EVENT_TABLES := $(sort $(wildcard conf/events/*.conf))

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))

.PHONY: all clean
all: $(BUILD)/pmud $(BUILD)/pmctl

$(LIBRARIES_CHECKED): make/libraries
	@$(LIBRARIES) check
	@mkdir -p $(@D) && touch $@

$(BUILD)/obj/%.o: %.c | $(LIBRARIES_CHECKED)
	@mkdir -p $(@D)
	$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

# An archive, so that each program takes only what it calls, and a test can link another os seam ahead of it.
$(BUILD)/libcommon.a: $(call objects,$(COMMON_SOURCES))
	@rm -f $@
	$(AR) rcs $@ $^

$(BUILD)/pmud: $(call objects,$(DAEMON_SOURCES)) $(BUILD)/libcommon.a
	$(LINK) $^ $(DAEMON_LIBS)

$(BUILD)/pmctl: $(call objects,$(CLIENT_SOURCES)) $(BUILD)/libcommon.a
	$(LINK) $^ $(CLIENT_LIBS)

# The compiler's dependency files do not list what EMBED_TEXT takes in.
$(BUILD)/obj/common/events/catalog-shipped.o: $(BUILD)/shipped-tables.inc
$(BUILD)/obj/daemon/control/service.o: common/protocol/io.pmud.varlink common/protocol/org.varlink.service.varlink
$(filter $(BUILD)/obj/clients/pmctl/commands/report/%,$(call objects,$(CLIENT_SOURCES))): \
	$(wildcard $(addprefix clients/pmctl/commands/report/*.,html css js))

$(BUILD)/shipped-tables.inc: $(EVENT_TABLES) conf/events
	@mkdir -p $(@D)
	for table in $(EVENT_TABLES); do echo "TABLE($$(basename $$table .conf | tr - _), \"$$table\")"; done >$@

clean:
	rm -rf $(BUILD)

include $(sort $(wildcard make/*.mk tests/*.mk tests/*/*.mk))
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
