$(BUILD)/list-keys: $(BUILD)/obj/tests/e2e/list-keys.o $(BUILD)/libdaemon.a $(BUILD)/libcommon.a
	$(LINK) $^ $(DAEMON_LIBS)

test-programs: $(BUILD)/list-keys
