# `make bench` measures; it asserts nothing. BENCH picks parts, as in BENCH='tick scrape'. See docs/performance.md.

BENCH_PROGRAMS := $(addprefix $(BUILD)/bench/,bare-loop workload own-work)

$(BUILD)/bench/bare-loop $(BUILD)/bench/workload: $(BUILD)/bench/%: $(BUILD)/obj/tests/bench/%.o $(BUILD)/libcommon.a
	@mkdir -p $(@D)
	$(LINK) $^

$(BUILD)/bench/own-work: $(call objects,tests/bench/own-work.c $(filter-out daemon/main.c $(BPF_SOURCES_$(BPF)),$(DAEMON_SOURCES)) \
		$(filter-out %/ticker.c %/worker.c %/opener.c %/allocator.c,$(wildcard tests/sim/kernel/*.c))) $(BUILD)/libcommon.a
	@mkdir -p $(@D)
	$(LINK) -Wl,--wrap=os_perf_read $^ $(DAEMON_LIBS)

.PHONY: bench bench-programs
bench-programs: $(BUILD)/pmud $(BUILD)/pmctl $(BUILD)/pmud-sim $(BENCH_PROGRAMS)
test-programs: $(BENCH_PROGRAMS)

bench:
	+@$(PARALLEL_MAKE) --silent bench-programs
	@MAKEFLAGS= CFLAGS='$(CFLAGS)' BUILD=$(BUILD) PYTHONPATH=tests $(PYTHON) -B tests/bench/bench.py $(BENCH)
