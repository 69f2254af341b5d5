# `make test-fleet`: other distributions, the RPM, the image and the chart. It needs root, and builds the product anew
# for each. `make fleet-setup` does the downloads that it would otherwise wait for.

.PHONY: fleet-setup
fleet-setup:
	BPF=no tests/fleet/chroot.sh setup bullseye
	BPF=yes tests/fleet/chroot.sh setup trixie
	tests/fleet/kubernetes.sh >/dev/null
