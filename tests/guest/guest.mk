# The guest rig's two programs, and the workloads that run in the guest.
BUILD ?= build
WARNINGS ?= -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Werror

WORKLOADS := tests/guest/workloads
GUEST_CPPFLAGS := -D_GNU_SOURCE -iquote $(WORKLOADS)/lib -idirafter $(WORKLOADS)/compat
GUEST_CC = $(call SAY,compile)$(CC) -std=gnu11 -O2 -g $(WARNINGS) $(GUEST_CPPFLAGS)
GUEST_HEADERS := $(wildcard $(WORKLOADS)/*/*.h) tests/guest/standin/interface.h
GUEST_LIBRARY := $(addprefix $(BUILD)/guest/lib/,gpu.o kfd.o util.o)
GUEST_PROGRAMS := $(addprefix $(BUILD)/guest/,rig/agent rig/guest kfdload thunk-client)
GUEST_SIMPLE_PROGRAMS := $(addprefix $(BUILD)/guest/,example hip-life copy-queue bad-dispatch)

.PHONY: guest-programs guest-standin
guest-programs: $(GUEST_PROGRAMS) $(GUEST_SIMPLE_PROGRAMS)

guest-standin:
	tests/guest/standin/build 6.1 $(BUILD)/guest/standin-6.1.ko
	tests/guest/standin/build 6.12 $(BUILD)/guest/standin-6.12.ko

$(BUILD)/guest/rig/%: tests/guest/rig/%.c tests/guest/rig/wire.h
	@mkdir -p $(@D)
	$(GUEST_CC) -o $@ $<

$(GUEST_LIBRARY): $(BUILD)/guest/lib/%.o: $(WORKLOADS)/lib/%.c $(GUEST_HEADERS)
	@mkdir -p $(@D)
	$(GUEST_CC) -c -o $@ $<

$(GUEST_SIMPLE_PROGRAMS): $(BUILD)/guest/%: $(WORKLOADS)/%.c $(GUEST_LIBRARY)
	$(GUEST_CC) -pthread -o $@ $^

$(BUILD)/guest/kfdload: $(wildcard $(WORKLOADS)/kfdload/*.c) $(GUEST_LIBRARY)
	$(GUEST_CC) -pthread -o $@ $^

$(BUILD)/guest/thunk-client: $(WORKLOADS)/thunk-client.c $(BUILD)/guest/lib/util.o
	$(GUEST_CC) -pthread -o $@ $^ -lhsakmt
