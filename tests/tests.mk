# Unit tests: each tests/unit/test_*.c is a cmocka program, linked with the other files there and with
# whatever it needs of user/, all under ASan and UBSan.
SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
UNIT_MAINS := $(sort $(wildcard tests/unit/test_*.c))
UNIT_PROGRAMS := $(UNIT_MAINS:tests/unit/%.c=$(BUILD)/unit/%)
UNIT_SOURCES ?= $(filter-out user/cli/main.c,$(SOURCES)) $(filter-out $(UNIT_MAINS),$(wildcard tests/unit/*.c))
UNIT_OBJECTS := $(UNIT_SOURCES:%.c=$(BUILD)/unit/objects/%.o)
UNIT_INCLUDES := -Itests/unit

$(BUILD)/unit/objects/%.o: %.c
	@mkdir -p $(@D)
	$(call SAY,compile)$(CC) $(COMPILE) $(UNIT_INCLUDES) $(SANITIZE) -MMD -MP -c -o $@ $<

$(filter $(BUILD)/unit/objects/user/capture/%,$(UNIT_OBJECTS)): $(SKELETON)

$(BUILD)/unit/all.a: $(UNIT_OBJECTS)
	@rm -f $@
	$(call SAY,archive)$(AR) qcs $@ $^

$(UNIT_PROGRAMS): $(BUILD)/unit/%: $(BUILD)/unit/objects/tests/unit/%.o $(BUILD)/unit/all.a
	$(call SAY,link)$(CC) $(SANITIZE) -o $@ $^ $(LIBS) $(LDLIBS_UNIT) -lcmocka

$(BUILD)/unit/discarded.so: tests/unit/libraries/discarded.c
	@mkdir -p $(@D)
	$(call SAY,link)$(CC) -g -shared -fPIC -ffunction-sections -Wl,--gc-sections -o $@ $<

-include $(UNIT_OBJECTS:.o=.d) $(UNIT_MAINS:%.c=$(BUILD)/unit/objects/%.d)

# The targets below first install missing packages. They then build in a second make, which can find the new tools.
JOBS := $(if $(findstring -j,$(MAKEFLAGS)),,-j$(shell nproc))
AGAIN = $(MAKE) --no-print-directory $(JOBS)
BUILD_PACKAGES := user/packages.txt $(wildcard user/views/*/packages.txt)
TEST_PACKAGES := $(wildcard user/packages.txt user/*/packages.txt user/*/*/packages.txt tests/packages.txt tests/*/packages.txt)

.PHONY: set-up demo test test-fleet soak lint
set-up: ## install the Debian packages that the build needs
	@tests/set-up $(BUILD_PACKAGES)

demo: ## profile a HIP program, in a guest if there is no /dev/kfd
	@BUILD=$(BUILD) BUILD_PACKAGES='$(BUILD_PACKAGES)' MAKE='$(AGAIN)' tests/demo

# What each suite of tests/run needs. A suite that is not named here runs in a guest. The suites run in parallel, so
# whatever two tests share must be built here first.
NEEDS_unit = $(UNIT_PROGRAMS) $(BUILD)/unit/discarded.so pythons
NEEDS_cli = all $(MANUAL) $(BUILD)/replay/forge $(EXPECTED_PROGRAMS)
NEEDS_tools = all $(MANUAL) guest-programs prometheus pythons
NEEDS_fuzz = all
NEEDS_guest = $(NEEDS_tools) rocm6-programs
NEEDS_all = $(NEEDS_unit) $(NEEDS_cli) $(NEEDS_guest)
NEEDED = $(foreach suite,$(or $(SUITES),all),$(or $(NEEDS_$(suite)),$(NEEDS_guest)))
UNNEEDED_PACKAGES = tests/bench/% $(if $(filter guest-programs,$(NEEDED)),,tests/guest/%)

test: ## run every kind of test on one kernel, or the suites in SUITES
	@tests/set-up $(filter-out $(UNNEEDED_PACKAGES),$(TEST_PACKAGES))
	@$(AGAIN) WERROR=-Werror $(if $(V),,--silent) $(NEEDED)
	@BUILD=$(BUILD) tests/run $(SUITES)

test-fleet: ## test the package under real systemd, Slurm and Podman, and the other builds
	@$(MAKE) --no-print-directory test SUITES=fleet

soak: ## run every suite, with its full matrix and the load tests at full size
	@SOAK=1 $(MAKE) --no-print-directory test SUITES='$(or $(SUITES),all)'

lint: ## check formatting, static analysis and the structure of the sources
	@tests/set-up .ci/packages.txt $(filter-out tests/bench/%,$(TEST_PACKAGES))
	@$(AGAIN) -f .ci/lint.mk --keep-going --output-sync=target WERROR=-Werror lint-all
