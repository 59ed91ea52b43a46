# The guest rig's two programs and the workloads that run in the guest.
BUILD ?= build
WARNINGS ?= -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Werror
GUEST_CC = $(CC) -std=gnu11 -O2 -g $(WARNINGS)

GUEST_PROGRAMS := $(addprefix $(BUILD)/guest/,rig/agent rig/guest)

.PHONY: guest-programs
guest-programs: $(GUEST_PROGRAMS)

$(BUILD)/guest/rig/%: tests/guest/rig/%.c tests/guest/rig/wire.h
	@mkdir -p $(@D)
	$(GUEST_CC) -o $@ $<
