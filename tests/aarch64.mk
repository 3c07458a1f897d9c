# Builds the whole project for aarch64, and tests it under qemu-user. See docs/contributing.md.
CROSS := $(BUILD)/aarch64
CROSS_ROOT := $(abspath $(CROSS))/root

$(CROSS)/unpacked: tools/packages/unpack-arm64 tools/packages/build.txt
	$(call step,GET) $< $(CROSS_ROOT) && touch $@

aarch64: $(CROSS)/unpacked
	@$(call warn_if_missing,aarch64)
	$(MAKE) BUILD=$(CROSS) CC='aarch64-linux-gnu-gcc --sysroot=$(CROSS_ROOT)' all

# The cross-compiler does not look for lld in PATH.
$(CROSS)/linkers/ld.lld:
	$(call step,LN) ln -s "$$(command -v ld.lld)" $@

test-aarch64: all aarch64 $(CROSS)/linkers/ld.lld
	for cpu in plain protected; do \
	    TEST_AARCH64=$(abspath $(CROSS)) TEST_CPU=$$cpu $(PYTEST) -m emulated $(TESTS) || exit; \
	done

GUEST_PACKAGES := linux-image-cloud-arm64 python3-pytest bash dash coreutils mount util-linux libc-bin
$(CROSS)/guest/boot: tools/packages/unpack-arm64 tools/packages/build.txt
	$(call step,GET) $< $(@D) $(GUEST_PACKAGES) && touch $@

# qemu-user has no ptrace, so these need a whole emulated machine. It is too slow for a timer of 1 kHz.
GUEST_TESTS ?= stretch or long_sleep or killed_command_leaves or (lone_thread and not signals)
test-aarch64-attach: all aarch64 $(CROSS)/guest/boot
	TEST_CPU=$${TEST_CPU:-plain} TEST_AARCH64=$(abspath $(CROSS)) $(PYTHON) tests/guest.py $(CROSS)/guest \
	    tests/system/test_attach.py -k '$(GUEST_TESTS)'

.PHONY: aarch64 test-aarch64 test-aarch64-attach
