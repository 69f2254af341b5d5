# Each tests/unit/test-NAME.c becomes $(BUILD)/unit/test-NAME. The product comes as archives, so that a test takes only
# what it calls, and may define a whole file's functions itself (the os seam, for one) in place of the product's.

UNIT_PROGRAMS := $(patsubst tests/unit/%.c,$(BUILD)/unit/%,$(sort $(wildcard tests/unit/test-*.c)))
PRODUCT_ARCHIVES := $(BUILD)/libdaemon.a $(BUILD)/libclient.a $(BUILD)/libcommon.a

$(BUILD)/libdaemon.a: $(call objects,$(filter-out daemon/main.c,$(DAEMON_SOURCES)))
$(BUILD)/libclient.a: $(call objects,$(filter-out clients/pmctl/main.c,$(CLIENT_SOURCES)))
$(BUILD)/libdaemon.a $(BUILD)/libclient.a:
	@mkdir -p $(@D)
	@rm -f $@
	$(AR) rcs $@ $^

$(UNIT_PROGRAMS): $(BUILD)/unit/%: $(BUILD)/obj/tests/unit/%.o $(PRODUCT_ARCHIVES)
	@mkdir -p $(@D)
	$(LINK) $^ $(shell $(PKG_CONFIG) --libs cmocka) $(DAEMON_LIBS) $(CLIENT_LIBS)

.PHONY: test-programs
test-programs: $(UNIT_PROGRAMS)
