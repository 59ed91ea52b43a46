# The guest rig's programs, the emulated GPU, and the workloads that run in the guest.
WORKLOADS := tests/guest/workloads
GUEST_CPPFLAGS := -D_GNU_SOURCE -iquote $(WORKLOADS)/lib -idirafter $(WORKLOADS)/compat
GUEST_CC = $(call SAY,compile)$(CC) -std=gnu11 -O2 -g $(WARNINGS) $(GUEST_CPPFLAGS)
GUEST_HEADERS := $(wildcard $(WORKLOADS)/*/*.h) tests/guest/gpu/script.h
GUEST_LIBRARY := $(addprefix $(BUILD)/guest/lib/,gpu.o kfd.o util.o)
GUEST_UTIL := $(BUILD)/guest/lib/util.o
GUEST_RAW_PROGRAMS := $(addprefix $(BUILD)/guest/,example copy-queue misuse slow-call log-signals)

.PHONY: guest-programs rocm6-programs
guest-programs: $(GUEST_RAW_PROGRAMS) \
	$(addprefix $(BUILD)/guest/,rig/agent rig/guest rig/gpu kfdload thunk-client bad-dispatch hip-life hip-job train.py libjob.so)

$(BUILD)/guest/rig/%: tests/guest/rig/%.c tests/guest/rig/wire.h
	@mkdir -p $(@D)
	$(GUEST_CC) -o $@ $<

$(BUILD)/guest/rig/gpu: $(wildcard tests/guest/gpu/*.[ch])
	@mkdir -p $(@D)
	$(GUEST_CC) -o $@ $(filter %.c,$^)

$(GUEST_LIBRARY): $(BUILD)/guest/lib/%.o: $(WORKLOADS)/lib/%.c $(GUEST_HEADERS)
	@mkdir -p $(@D)
	$(GUEST_CC) -c -o $@ $<

$(GUEST_RAW_PROGRAMS): $(BUILD)/guest/%: $(WORKLOADS)/%.c $(GUEST_LIBRARY)
	$(GUEST_CC) -pthread -o $@ $^

$(BUILD)/guest/kfdload: $(wildcard $(WORKLOADS)/kfdload/*.c) $(GUEST_LIBRARY)
	$(GUEST_CC) -pthread -o $@ $^

# These programs use ROCm 5.2, which Debian 12 has.
HIPCC ?= hipcc
HIP_FLAGS := -std=c++17 -O2 -g -Wall -Wextra -Wshadow $(WERROR)
GUEST_HIPCC = $(call SAY,compile)HIP_PLATFORM=amd $(HIPCC) --offload-arch=gfx90a $(HIP_FLAGS)

$(BUILD)/guest/thunk-client: $(WORKLOADS)/thunk-client.c $(GUEST_UTIL)
	$(GUEST_CC) -pthread -o $@ $^ -lhsakmt

$(BUILD)/guest/bad-dispatch: $(WORKLOADS)/bad-dispatch.c $(GUEST_UTIL)
	$(GUEST_CC) -pthread -o $@ $^ -lhsa-runtime64

$(BUILD)/guest/hip-life $(BUILD)/guest/hip-job: $(BUILD)/guest/%: $(WORKLOADS)/%.hip $(GUEST_UTIL)
	$(GUEST_HIPCC) -c -o $@.o $<
	$(call SAY,link)$(CC) -o $@ $@.o $(GUEST_UTIL) -lamdhip64

$(BUILD)/guest/libjob.so: $(WORKLOADS)/python/libjob.hip $(WORKLOADS)/lib/util.c
	@mkdir -p $(@D)
	$(GUEST_HIPCC) -fPIC -c -o $@.o $<
	$(GUEST_CC) -fPIC -shared -o $@ $@.o $(word 2,$^) -lamdhip64

$(BUILD)/guest/train.py: $(WORKLOADS)/train.py
	@install -D $< $@

# These programs use ROCm 6, which is unpacked with its own C library. If it cannot be downloaded, they are not built
# and their tests are reported as skipped.
ROCM6 := $(BUILD)/guest/rocm6/root
ROCM6_LIBRARIES = $(realpath $(ROCM6))/usr/lib/x86_64-linux-gnu
ROCM6_LINK = -Wl,--disable-new-dtags,--allow-shlib-undefined,-rpath,$(ROCM6_LIBRARIES) \
	-Wl,--dynamic-linker,$(ROCM6_LIBRARIES)/ld-linux-x86-64.so.2

rocm6-programs: $(GUEST_UTIL)
	@mkdir -p $(dir $(ROCM6))
	@root=$$(tests/guest/rig/fetch-program rocm) || exit $$(($$? != 77)); ln -sfn "$$root" $(ROCM6) && \
		$(MAKE) -s $(addprefix $(dir $(ROCM6)),hip-life hip-job hip-hang hip-unmapped bad-dispatch)

$(BUILD)/guest/rocm6/bad-dispatch: $(WORKLOADS)/bad-dispatch.c $(GUEST_UTIL)
	$(GUEST_CC) -pthread -o $@ $^ $(ROCM6_LIBRARIES)/libhsa-runtime64.so.1 $(ROCM6_LINK)

# HIP 6's headers name one built-in that clang 15 lacks, in a function that these programs do not use.
$(BUILD)/guest/rocm6/hip-%: $(WORKLOADS)/hip-%.hip $(GUEST_UTIL)
	$(GUEST_HIPCC) -isystem $(ROCM6)/usr/include -D__builtin_amdgcn_ballot_w64= -c -o $@.o $<
	$(call SAY,link)$(CC) -o $@ $@.o $(GUEST_UTIL) $(ROCM6_LIBRARIES)/libamdhip64.so.6 $(ROCM6_LINK)
