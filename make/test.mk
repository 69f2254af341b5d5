# `make test` runs these tiers, `make test-TIER` one. PYTEST_FLAGS goes to pytest, as in PYTEST_FLAGS='-k hotplug'.

PYTHON ?= /usr/bin/python3
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
SANITIZED = BUILD=$(BUILD)/sanitized CFLAGS='-O1 -g1 $(SANITIZERS)'

TIERS := vm e2e released sim unit
TIER_GOALS := $(sort $(addprefix test-,$(TIERS) fleet))

.PHONY: test test-programs test-sanitized sanitized-programs $(TIER_GOALS)
test:
	+@$(PARALLEL_MAKE) --silent all test-programs
	@BUILD=$(BUILD) PYTHON=$(PYTHON) JOBS=$(JOBS) make/test.sh $(wildcard $(addprefix tests/,$(TIERS))) $(PYTEST_FLAGS)

$(TIER_GOALS): test-%:
	+@$(MAKE) --no-print-directory test TIERS=$*

sanitized-programs:
	+@$(PARALLEL_MAKE) --silent $(SANITIZED) all test-programs

test-sanitized:
	+@LEAVE_OUT=once $(MAKE) --no-print-directory $(SANITIZED) test TIERS='$(filter-out vm,$(TIERS))'
