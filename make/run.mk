# `make run` shows live counters and leaves nothing behind. PMUD_FLAGS goes to the daemon.

.PHONY: run
run:
	+@$(PARALLEL_MAKE) --silent all
	@make/run.sh $(BUILD) $(PMUD_FLAGS)
