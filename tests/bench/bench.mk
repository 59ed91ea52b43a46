# The benchmark. ROWS chooses rows by name or glob, as in `make bench ROWS='fentry* trace'`.
BUILD ?= build
CLANG ?= clang

BENCH_PROGRAMS := $(addprefix $(BUILD)/bench/,meter floor floor.bpf.o)

.PHONY: bench bench-programs
bench-programs: $(BENCH_PROGRAMS) guest-programs

bench: ## measure what kfdprof and its peers add to a call
	@tests/set-up $(BUILD_PACKAGES) tests/guest/packages.txt tests/bench/packages.txt
	@$(AGAIN) all bench-programs
	@set -f; BUILD=$(BUILD) tests/bench/bench.py $(ROWS)

$(BUILD)/bench/meter: tests/bench/meter.c tests/bench/nesting.c tests/bench/tool.c tests/bench/tool.h $(GUEST_LIBRARY)
	@mkdir -p $(@D)
	$(GUEST_CC) -pthread -o $@ $(filter-out %.h,$^)

$(BUILD)/bench/floor: tests/bench/floor.c
	@mkdir -p $(@D)
	$(GUEST_CC) -o $@ $< -lbpf

$(BUILD)/bench/floor.bpf.o: tests/bench/floor.bpf.c
	@mkdir -p $(@D)
	$(CLANG) -target bpf -mcpu=v2 -O2 -g -Wall -Werror -idirafter /usr/include/$(shell $(CC) -dumpmachine) -c -o $@ $<
