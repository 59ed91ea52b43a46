# The cross-build for arm64 and its tests, none of them part of `make test`. tests/arm64/cross runs the inner make.
ARM64 := $(BUILD)/arm64
CROSS_MAKE = tests/arm64/cross $(MAKE) --no-print-directory BUILD=$(ARM64)
# Under qemu-user, ASan's shadow memory makes each reading of /proc/self/maps take about a second.
ARM64_SANITIZE = $(subst address$(COMMA),,$(SANITIZE))
COMMA := ,

.PHONY: arm64 test-arm64 demo-arm64
arm64: ## cross-build build/arm64/kfdprof and kfdprof-static
	+$(CROSS_MAKE) all static

test-arm64: arm64 $(BUILD)/unit/discarded.so ## run the unit tests under qemu-user
	+$(CROSS_MAKE) SANITIZE='$(ARM64_SANITIZE)' $(UNIT_PROGRAMS:$(BUILD)/%=$(ARM64)/%)
	tests/arm64/unit $(UNIT_PROGRAMS:$(BUILD)/%=$(ARM64)/%)

demo-arm64: arm64 ## run the main job on the stand-in driver in an arm64 guest
	+$(CROSS_MAKE) $(ARM64)/guest/kfdload
	tests/arm64/demo $(ARM64)
