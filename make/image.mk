# `make image` leaves the image in buildah's and podman's store, and as an archive in $(BUILD).

.PHONY: image image-root manifest

IMAGE ?= localhost/pmud:$(VERSION)

image-root:
	+@$(PARALLEL_MAKE) --silent all
	packaging/image/lay-out.sh $(BUILD) $(BUILD)/image/root

image: image-root
	buildah build --quiet --pull=never --build-context built=$(BUILD)/image/root --tag $(IMAGE) packaging/image
	@rm -f $(BUILD)/pmud-image.tar
	buildah push --quiet $(IMAGE) oci-archive:$(BUILD)/pmud-image.tar:$(IMAGE)

# The chart with its default values, for those without Helm.
manifest:
	packaging/chart/render.sh >$(BUILD)/pmud.yaml.new && mv $(BUILD)/pmud.yaml.new packaging/pmud.yaml
