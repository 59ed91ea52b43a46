# Fuzzes the reader of recordings, and through it the analyses and writers, with libFuzzer under ASan and UBSan.
# Another program fuzzes the decoder of Python frames and their line tables.
FUZZ := $(BUILD)/fuzz
FUZZ_SECONDS ?= 600
FUZZ_SOURCES := $(filter-out user/capture/% user/cli/% user/unwind/%,$(SOURCES)) user/capture/attach/select_mode.c \
	$(addprefix user/unwind/python/,line_table.c placement.c python_frames.c)
FUZZ_OBJECTS := $(FUZZ_SOURCES:%.c=$(FUZZ)/objects/%.o)
FUZZ_FLAGS := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all
FUZZ_RUN = $(FUZZ)/recording -max_len=16384 -timeout=60 -malloc_limit_mb=64 -artifact_prefix=$(FUZZ)/

.PHONY: fuzz fuzz-short
fuzz: $(FUZZ)/recording $(FUZZ)/python $(FUZZ)/seeds ## fuzz the readers of recordings and of Python frames, each for FUZZ_SECONDS
	$(FUZZ)/python -artifact_prefix=$(FUZZ)/ -max_total_time=$(FUZZ_SECONDS)
	mkdir -p $(FUZZ)/corpus
	$(FUZZ_RUN) -max_total_time=$(FUZZ_SECONDS) $(FUZZ)/corpus $(FUZZ)/seeds

fuzz-short: $(FUZZ)/recording $(FUZZ)/python $(FUZZ)/seeds ## a short, seeded pass of the same
	$(FUZZ)/python -artifact_prefix=$(FUZZ)/ -seed=1 -runs=200000 -verbosity=0 -print_final_stats=1
	rm -rf $(FUZZ)/short && mkdir $(FUZZ)/short
	$(FUZZ_RUN) -seed=1 -runs=1000 -verbosity=0 -print_final_stats=1 $(FUZZ)/short $(FUZZ)/seeds

$(FUZZ)/objects/%.o: %.c
	@mkdir -p $(@D)
	$(CLANG) $(COMPILE) $(FUZZ_FLAGS) -fsanitize=fuzzer-no-link -MMD -MP -c -o $@ $<

$(FUZZ)/all.a: $(FUZZ_OBJECTS)
	rm -f $@
	$(AR) qcs $@ $^

$(FUZZ)/recording $(FUZZ)/python: $(FUZZ)/%: $(FUZZ)/objects/tests/fuzz/%.o $(FUZZ)/all.a
	$(CLANG) $(FUZZ_FLAGS) -fsanitize=fuzzer -o $@ $^ -lzstd -lm

$(FUZZ)/unpack: tests/fuzz/unpack.c tests/unit/random_stream.c $(filter $(BUILD)/user/base/% $(BUILD)/user/record%,$(OBJECTS))
	@mkdir -p $(@D)
	$(CC) $(COMPILE) -Itests/unit $(CFLAGS) -o $@ $^ -lzstd

$(FUZZ)/seeds: $(FUZZ)/unpack tests/replay/v1.kfd tests/expected/recordings/ranks.kfd tests/expected/recordings/hung.kfd
	rm -rf $@ && mkdir $@
	for seed in 1 2 3 4; do $< $$seed >$@/random-$$seed || exit; done
	cp tests/replay/v1.kfd $@
	head -c 3000 tests/replay/v1.kfd | cat - tests/replay/v1.kfd >$@/joined.kfd
	$< <tests/replay/v1.kfd >$@/v1-blocks
	$< <tests/expected/recordings/ranks.kfd >$@/ranks-blocks
	$< <tests/expected/recordings/hung.kfd >$@/hung-blocks

-include $(FUZZ_OBJECTS:.o=.d) $(FUZZ)/objects/tests/fuzz/recording.d $(FUZZ)/objects/tests/fuzz/python.d
