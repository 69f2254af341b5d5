# The vendors' names and codes, which are compiled into both programs. `make vendor-lists LINUX_SOURCE=DIR` writes them
# anew from a kernel's source.

VENDOR_LISTS := $(sort $(wildcard conf/vendor-lists/*.conf))

$(BUILD)/obj/common/events/vendor-shipped.o: $(BUILD)/shipped-vendor-lists.inc

$(BUILD)/shipped-vendor-lists.inc: $(VENDOR_LISTS) conf/vendor-lists
	@mkdir -p $(@D)
	for list in $(VENDOR_LISTS); do echo "TABLE($$(basename $$list .conf | tr - _), \"$$list\")"; done >$@

.PHONY: vendor-lists
vendor-lists: $(BUILD)/pmctl
	make/vendor-lists.sh $< '$(LINUX_SOURCE)'
