# `make deb` and `make rpm`. The packages are left in $(BUILD).

PACKAGE_SOURCES := Makefile LICENSE README.md make common daemon clients conf systemd docs debian packaging
# A package is built from a copy, by a make of its own, which must not take this one's jobs and variables.
FRESH := env -u MAKEFLAGS -u MAKELEVEL -u BUILD

.PHONY: deb rpm

# dpkg-buildpackage writes into the tree and beside it.
deb:
	@rm -rf $(BUILD)/deb $(BUILD)/pmud*.deb
	@mkdir -p $(BUILD)/deb/pmud
	cp -a $(PACKAGE_SOURCES) $(BUILD)/deb/pmud
	sed -i "s/^Build-Depends: /&$$($(LIBRARIES) build-depends)/" $(BUILD)/deb/pmud/debian/control
	cd $(BUILD)/deb/pmud && $(FRESH) BPF=$(BPF) dpkg-buildpackage --build=binary --no-sign --jobs=$(JOBS)
	mv $(BUILD)/deb/*.deb $(BUILD)

# Where rpm does not manage the system, it knows neither the installed packages nor systemd's macros.
RPM_ELSEWHERE = $(shell rpm --quiet --query rpm || echo --nodeps --load packaging/rpm/elsewhere.macros)

rpm:
	@rm -rf $(BUILD)/rpm $(BUILD)/pmud*.rpm
	@mkdir -p $(BUILD)/rpm/SOURCES
	tar czf $(BUILD)/rpm/SOURCES/pmud-$(VERSION).tar.gz --transform 's,^,pmud-$(VERSION)/,S' $(PACKAGE_SOURCES)
	cp systemd/pmud.sysusers $(BUILD)/rpm/SOURCES
	$(FRESH) rpmbuild -ba $(RPM_ELSEWHERE) $(if $(filter no,$(BPF)),--without bpf) \
		--define '_topdir $(abspath $(BUILD)/rpm)' --define '_smp_mflags -j$(JOBS)' packaging/rpm/pmud.spec
	mv $(BUILD)/rpm/RPMS/*/pmud-$(VERSION)-*.rpm $(BUILD)
