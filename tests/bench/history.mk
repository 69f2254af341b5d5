$(BUILD)/bench/fill-archive: $(BUILD)/obj/tests/bench/fill-archive.o $(BUILD)/libdaemon.a $(BUILD)/libcommon.a
	@mkdir -p $(@D)
	$(LINK) $^ $(DAEMON_LIBS)

bench-programs test-programs: $(BUILD)/bench/fill-archive
