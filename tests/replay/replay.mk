# forge makes a changed copy of a recording, for the tests and the benchmark.
$(BUILD)/replay/forge: tests/replay/forge.c $(filter $(BUILD)/user/base/% $(BUILD)/user/record%,$(OBJECTS))
	@mkdir -p $(@D)
	$(CC) $(COMPILE) $(CFLAGS) -o $@ $^ -lzstd

# no_memory.so makes allocations fail. The tests that need forge need it too.
$(BUILD)/replay/forge: | $(BUILD)/replay/no_memory.so
$(BUILD)/replay/no_memory.so: tests/replay/no_memory.c
	@mkdir -p $(@D)
	$(CC) $(COMPILE) -O2 -shared -fPIC -o $@ $<
