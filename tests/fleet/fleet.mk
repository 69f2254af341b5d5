# `make test-fleet`: other distributions, the RPM, the image and the chart. It needs root, and builds the product anew
# for each.

.PHONY: test-fleet
test-fleet:
	+@$(MAKE) --no-print-directory test TIERS=fleet
