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

-include $(UNIT_OBJECTS:.o=.d) $(UNIT_MAINS:%.c=$(BUILD)/unit/objects/%.d)
