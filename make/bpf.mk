# The BPF program, which is compiled into pmud. Its object suits every architecture of this byte order.

CLANG ?= clang
BPF_OBJECT := $(BUILD)/obj/daemon/bpf/program.bpf.o
# Debian keeps <asm/types.h> in a folder that clang searches only when it compiles for the host.
BPF_CFLAGS = -target bpf -O2 -g -fdebug-prefix-map=$(CURDIR)=. -Wall -I. \
	$(patsubst %,-idirafter %,$(wildcard /usr/include/$(shell uname -m)-linux-gnu /usr/include/*-linux-gnu*)) \
	$(shell pkg-config --silence-errors --cflags-only-I libbpf)

$(BPF_OBJECT): daemon/bpf/program.bpf.c | $(LIBRARIES_CHECKED)
	@mkdir -p $(@D)
	$(CLANG) $(BPF_CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/obj/daemon/bpf/loader.o: $(BPF_OBJECT)
ALL_CPPFLAGS += -DBPF_OBJECT='"$(BPF_OBJECT)"'

# So that a change of BPF= links anew.
$(BUILD)/obj/daemon/bpf/failure.o: $(BUILD)/built-with-bpf-$(BPF)
$(BUILD)/built-with-bpf-$(BPF):
	@mkdir -p $(@D) && rm -f $(BUILD)/built-with-bpf-* && touch $@

$(BUILD)/lint/daemon/bpf/program.bpf.c.tidy: TIDY_FLAGS = $(BPF_CFLAGS)
