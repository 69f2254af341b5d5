# `make test-kubelet` runs the chart's pod under a real kubelet and containerd, in an emulated machine. It needs root,
# takes long, and is no part of CI.

.PHONY: test-kubelet
test-kubelet: image
	BUILD=$(BUILD) $(PYTHON) -m pytest -q -ra tests/kubelet $(PYTEST_FLAGS)
