# What tests/sim/test_perf_spellings.py runs on each side.

$(BUILD)/spellings/resolve-lists: $(call objects,tests/spellings/resolve-lists.c $(SIM_KERNEL_SOURCES)) $(BUILD)/libcommon.a
	@mkdir -p $(@D)
	$(LINK) $^ $(DAEMON_LIBS)

# Without CFLAGS: it goes into perf, which has no sanitizer.
$(BUILD)/spellings/open-anything.so: tests/spellings/open-anything.c
	@mkdir -p $(@D)
	$(CC) -D_GNU_SOURCE $(WARNINGS) -shared -fPIC -o $@ $< -ldl

test-programs: $(BUILD)/spellings/resolve-lists $(BUILD)/spellings/open-anything.so
