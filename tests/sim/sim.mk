# The programs' own objects on a simulated kernel. Its os seam comes ahead of libcommon.a, and so replaces the real one.

# These stand in for files of the daemon alone.
SIM_STAND_INS := $(addprefix tests/sim/kernel/,ticker.c worker.c opener.c)
SIM_KERNEL_SOURCES := $(filter-out $(SIM_STAND_INS),$(sort $(wildcard tests/sim/kernel/*.c)))
SIM_DAEMON_SOURCES := $(filter-out daemon/runtime/ticker.c daemon/runtime/worker.c daemon/opener/opener.c \
	$(BPF_SOURCES_$(BPF)),$(DAEMON_SOURCES)) $(SIM_STAND_INS)

$(BUILD)/pmud-sim: $(call objects,$(SIM_DAEMON_SOURCES) $(SIM_KERNEL_SOURCES)) $(BUILD)/libcommon.a
	$(LINK) $^ $(DAEMON_LIBS)

$(BUILD)/pmctl-sim: $(call objects,$(CLIENT_SOURCES) $(SIM_KERNEL_SOURCES)) $(BUILD)/libcommon.a
	$(LINK) $^ $(CLIENT_LIBS)

# Or the compiler would make calloc() of its own malloc() and memset().
$(BUILD)/obj/tests/sim/kernel/allocator.o: ALL_CFLAGS += -fno-builtin

test-programs: $(BUILD)/pmud-sim $(BUILD)/pmctl-sim

.PHONY: report-picture
report-picture: all test-programs
	PYTHONPATH=tests $(PYTHON) tests/sim/report-picture.py docs/report.png
