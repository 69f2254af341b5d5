# `make fuzz` runs each tests/fuzz/fuzz-NAME.c for FUZZ_SECONDS. FUZZ_TARGETS chooses among them.

FUZZ_SECONDS ?= 3
FUZZ_TARGETS ?= $(patsubst tests/fuzz/fuzz-%.c,%,$(sort $(wildcard tests/fuzz/fuzz-*.c)))
FUZZ_CC ?= clang
FUZZ_CFLAGS := -O1 -gline-tables-only -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all \
	-fsanitize-coverage-ignorelist=tests/fuzz/uninstrumented.txt
FUZZ_RUNS := $(addprefix fuzz-run-,$(FUZZ_TARGETS))

# libFuzzer watches the allocator itself.
FUZZ_KERNEL_SOURCES := $(filter-out %/allocator.c,$(wildcard tests/sim/kernel/*.c))

.PHONY: fuzz $(FUZZ_RUNS)
fuzz:
	+@$(MAKE) --silent BUILD=$(BUILD)/fuzz CC='$(FUZZ_CC)' CFLAGS='$(FUZZ_CFLAGS)' $(FUZZ_RUNS)

$(FUZZ_RUNS): fuzz-run-%: $(BUILD)/fuzz-% $(BUILD)/machine.json
	tests/fuzz/run.sh $(BUILD) $* $(FUZZ_SECONDS)

$(addprefix $(BUILD)/fuzz-,$(FUZZ_TARGETS)): $(BUILD)/fuzz-%: $(BUILD)/obj/tests/fuzz/fuzz-%.o \
		$(call objects,$(filter-out %/ticker.c %/opener.c,$(FUZZ_KERNEL_SOURCES))) \
		$(call objects,$(wildcard clients/pmctl/symbols/*.c)) $(BUILD)/libdaemon.a $(BUILD)/libcommon.a
	$(LINK) -fsanitize=fuzzer -rdynamic $^ $(DAEMON_LIBS) $(CLIENT_LIBS)

fuzz-run-elf: $(BUILD)/corpus/elf/library
$(BUILD)/corpus/elf/library: tests/fuzz/seeds/elf-library.c
	@mkdir -p $(@D)
	$(CC) -shared -nostdlib -Wl,--build-id,-z,noseparate-code,-z,norelro $< -o $@
	objcopy --add-gnu-debuglink=$< $@

fuzz-run-block fuzz-run-history-file: $(BUILD)/corpus/history-file/sample
$(BUILD)/corpus/history-file/sample: tests/fuzz/history-seeds.py tests/released/history/format-1.sqlite
	$(PYTHON) $^ $(BUILD)/corpus

$(BUILD)/machine.json: tests/fuzz/machine.py $(wildcard tests/harness/*.py)
	@mkdir -p $(@D)
	PYTHONPATH=tests $(PYTHON) $< >$@.new && mv $@.new $@
