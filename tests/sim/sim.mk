# The programs' own objects on a simulated kernel. Its os seam comes ahead of libcommon.a, and so replaces the real one.

SIM_KERNEL_SOURCES := $(filter-out %/ticker.c %/opener.c,$(sort $(wildcard tests/sim/kernel/*.c)))
SIM_DAEMON_SOURCES := $(filter-out daemon/runtime/ticker.c daemon/opener/opener.c $(BPF_SOURCES_$(BPF)),$(DAEMON_SOURCES)) \
	tests/sim/kernel/ticker.c tests/sim/kernel/opener.c

$(BUILD)/pmud-sim: $(call objects,$(SIM_DAEMON_SOURCES) $(SIM_KERNEL_SOURCES)) $(BUILD)/libcommon.a
	$(LINK) $^ $(DAEMON_LIBS)

$(BUILD)/pmctl-sim: $(call objects,$(CLIENT_SOURCES) $(SIM_KERNEL_SOURCES)) $(BUILD)/libcommon.a
	$(LINK) $^ $(CLIENT_LIBS)

# Or the compiler would make calloc() of its own malloc() and memset().
$(BUILD)/obj/tests/sim/kernel/allocator.o: ALL_CFLAGS += -fno-builtin

test-programs: $(BUILD)/pmud-sim $(BUILD)/pmctl-sim
