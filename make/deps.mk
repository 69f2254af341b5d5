# `make deps` installs what the other goals of the same call need; alone, what the build needs.

needs = $(if $(filter $(1),$(MAKECMDGOALS)),$(2))
DEPS ?= $(sort build \
	$(call needs,test test-unit test-sim test-e2e test-released test-sanitized test-programs,test deb) \
	$(call needs,test test-vm,test vm) \
	$(call needs,test-x86,test x86) \
	$(call needs,lint lint-%,lint) \
	$(call needs,fuzz fuzz-%,fuzz) \
	$(call needs,test-fleet,test rpm image fleet) \
	$(call needs,test-kubelet,test deb image fleet kubelet) \
	$(call needs,deb,deb) \
	$(call needs,rpm,rpm) \
	$(call needs,image,image) \
	$(call needs,bench,bench))

.PHONY: deps
deps:
	@BPF=$(BPF) make/deps.sh $(DEPS)

# Nothing may be compiled while packages are still coming in. Goals that build much do so through PARALLEL_MAKE.
ifneq ($(filter deps,$(MAKECMDGOALS)),)
.NOTPARALLEL:
endif

JOBS ?= $(shell nproc)
PARALLEL_MAKE = $(MAKE) --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(JOBS))
