# `make lint` checks the whole tree, `make lint-file FILE='A B'` some files. A stamp remembers a slow check that passed.

LINT := $(BUILD)/lint
tree = $(sort $(shell find common daemon clients conf tests .ci make packaging -type f \( $(1) \) 2>/dev/null))
C_FILES := $(call tree,-name '*.[ch]')
HEADERS := $(filter %.h,$(C_FILES))
SCRIPTS := $(call tree,-name '*.sh' -o -name '*.bash' -o -path .ci/run)
PYTHON_FILES := $(call tree,-name '*.py')

STRICT := -O2 -Werror -Wconversion -Wno-sign-conversion -Wduplicated-cond -Wduplicated-branches -Wlogical-op \
	-Wold-style-definition -Wredundant-decls -Wcast-align -Wformat-overflow=2

# How far the analyzers follow each function. Their own defaults, 225000 and 5, are too slow for CI.
TIDY_NODES ?= 8000
ANALYZER_FACTOR ?= 2
ANALYZER_FLAGS = $(ALL_CPPFLAGS) -std=gnu11 $(WARNINGS) $(STRICT) -fanalyzer \
	--param analyzer-bb-explosion-factor=$(ANALYZER_FACTOR)
TIDY_FLAGS = $(ALL_CPPFLAGS) -std=gnu11 -Xclang -analyzer-config -Xclang max-nodes=$(TIDY_NODES)

chosen = $(filter $(1),$(or $(FILE:./%=%),$(1)))
stamps = $(patsubst %,$(LINT)/%.$(1),$(call chosen,$(2)))
FORMAT_FILES := $(call chosen,$(C_FILES))
# The model of a PMU is a part of a guest's kernel, and compiles only there.
TIDY_STAMPS := $(call stamps,tidy,$(filter-out %/pmu-model.c,$(filter %.c,$(C_FILES))))
ANALYZER_STAMPS := $(call stamps,analyzer,$(COMMON_SOURCES) $(DAEMON_SOURCES) $(CLIENT_SOURCES))
SHELL_STAMPS := $(call stamps,shellcheck,$(SCRIPTS))
FLAKE8_FILES := $(call chosen,$(PYTHON_FILES))
LINT_CHECKS := lint-layers lint-format lint-shell lint-python lint-analyzer lint-tidy

.PHONY: lint lint-file $(LINT_CHECKS)
lint:
	+@$(PARALLEL_MAKE) --silent --keep-going $(LINT_CHECKS)

lint-file:
	$(if $(FILE),,$(error name the file, as in: make lint-file FILE=common/base/text.c))
	$(foreach file,$(filter-out $(C_FILES) $(SCRIPTS) $(PYTHON_FILES),$(FILE:./%=%)), \
		$(error $(file) is no C, shell or Python file of this tree))
	+@$(PARALLEL_MAKE) --silent --keep-going $(LINT_CHECKS)

lint-layers:
	@$(PYTHON) make/check-layers.py make/layers $(filter-out tests/%,$(FORMAT_FILES))
lint-format:
	@$(if $(FORMAT_FILES),clang-format --dry-run -Werror $(FORMAT_FILES),:)
lint-tidy: $(TIDY_STAMPS)
lint-analyzer: $(ANALYZER_STAMPS)
lint-shell: $(SHELL_STAMPS)
lint-python:
	@$(if $(FLAKE8_FILES),flake8 $(FLAKE8_FILES),:)

GENERATED_INCLUDES := $(BUILD)/shipped-tables.inc $(BUILD)/shipped-vendor-lists.inc
STAMP = mkdir -p $(@D) && touch $@

# Even when quiet, clang-tidy counts aloud the warnings that it hid in system headers.
$(LINT)/%.tidy: % $(HEADERS) .clang-tidy $(GENERATED_INCLUDES)
	@said=$$(clang-tidy --quiet $< -- $(TIDY_FLAGS) 2>&1) || { printf '%s\n' "$$said" >&2; exit 1; }
	@$(STAMP)

$(LINT)/%.analyzer: % $(HEADERS) make/lint.mk $(GENERATED_INCLUDES)
	@gcc $(ANALYZER_FLAGS) -S -o /dev/null $< && $(STAMP)

$(LINT)/%.shellcheck: %
	@shellcheck --external-sources $< && $(STAMP)
