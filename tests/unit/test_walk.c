/* Seeded properties of the walker, on calls of any length and content. Each block of bytes is allocated at
 * its exact size, so the address sanitizer sees any read past it. */
#include "test_fields.h"

#include <jansson.h>

#include "abi/abi.h"
#include "format/fields/fields.h"

enum {
    ROUNDS = 20000
};

static uint32_t below(uint64_t *seed, uint32_t limit)
{
    *seed = *seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (uint32_t)((*seed >> 32) * limit >> 32);
}

/* Mostly small, since only small tags and counts lead further into the walker. */
static uint32_t some_word(uint64_t *seed)
{
    static const uint32_t edges[] = {0, 0, 0, 1, 0x697d, 0x40000000, 0x80000000, UINT32_MAX};
    switch (below(seed, 4)) {
    case 0:
        return below(seed, UINT32_MAX);
    case 1:
        return below(seed, 16);
    default:
        return edges[below(seed, COUNT_OF(edges))];
    }
}

static uint8_t *some_bytes(uint64_t *seed, uint32_t size)
{
    uint8_t *bytes = size ? mem_alloc(size, 1) : NULL;
    for (uint32_t at = 0; at < size; at += 4) {
        const uint32_t word = some_word(seed);
        memcpy(bytes + at, &word, MIN(4U, size - at));
    }
    return bytes;
}

static uint32_t usually(uint64_t *seed, uint32_t value, uint32_t otherwise)
{
    return below(seed, 6) ? value : otherwise;
}

static void add_some_chunks(uint64_t *seed, struct snapshot *call)
{
    const struct plan *plan = abi_plan(CMD_NR(call->cmd));
    struct buf chunks = {0};
    for (uint32_t left = below(seed, 6); left; left--) {
        const struct plan_array *rule = &plan->arrays[below(seed, plan->array_count)];
        const uint32_t stride = rule->stride ? rule->stride : below(seed, 140);
        const uint32_t count = below(seed, 12);
        const uint32_t size = usually(seed, count * stride, below(seed, 200));
        struct array_chunk chunk = {.pointer_offset = rule->pointer_offset, .size = size};
        chunk.flags = (uint16_t)below(seed, usually(seed, 2, 8));
        chunk.stride = usually(seed, stride, some_word(seed));
        chunk.first = usually(seed, 0, some_word(seed));
        chunk.total = usually(seed, count + 20, some_word(seed));
        uint8_t *bytes = some_bytes(seed, size);
        const size_t start = chunks.size;
        add_chunk(call, &chunks, chunk, bytes);
        chunk.size = usually(seed, size, some_word(seed));
        memcpy(chunks.data + start, &chunk, sizeof(chunk));
        free(bytes);
    }
    call->chunks_size = usually(seed, call->chunks_size, below(seed, call->chunks_size));
    call->chunks = call->chunks_size ? mem_copy(chunks.data, call->chunks_size) : NULL;
    buf_free(&chunks);
}

static struct snapshot some_call(uint64_t *seed, uint32_t nr)
{
    const uint32_t known = CMD_SIZE(abi_ioctl(nr)->cmd) + (nr == ABI_NR_SVM ? 8 * below(seed, 16) : 0);
    const uint32_t size = usually(seed, known, below(seed, usually(seed, 2 * known + 16, 0x4000)));
    struct snapshot call = {.cmd = below(seed, 4) << 30 | size << 16 | nr};
    call.cmd |= usually(seed, 'K', below(seed, 256)) << 8;
    call.ret = (int32_t)usually(seed, 0, some_word(seed));
    call.flags = usually(seed, 0, below(seed, 8));
    call.in_size = usually(seed, MIN(size, 600U), below(seed, 2 * known + 2));
    call.out_size = usually(seed, call.in_size, below(seed, 2 * known + 2));
    call.in = some_bytes(seed, call.in_size);
    call.out = some_bytes(seed, call.out_size);
    add_some_chunks(seed, &call);
    return call;
}

static void free_call(const struct snapshot *call)
{
    free((void *)call->in);
    free((void *)call->out);
    free((void *)call->chunks);
}

static uint32_t some_number(uint64_t *seed)
{
    static const uint32_t intricate[] = {ABI_NR_WAIT_EVENTS, ABI_NR_SVM, ABI_NR_DBG_TRAP, ABI_NR_CRIU_OP};
    switch (below(seed, 8)) {
    case 0:
        return below(seed, PLAN_NUMBERS);
    case 1:
        return 0x80 + below(seed, 8);
    case 2:
    case 3:
    case 4:
        return intricate[below(seed, COUNT_OF(intricate))];
    default:
        return 1 + below(seed, 0x28);
    }
}

static void check_text(const char *text, size_t size)
{
    int depth = 0;
    for (size_t at = 0; at < size; at++) {
        depth += (text[at] == '[' || text[at] == '{') - (text[at] == ']' || text[at] == '}');
        const bool stray_space = text[at] == ' ' && (!at || at + 1 == size || text[at - 1] == ' ');
        if (text[at] < ' ' || text[at] > '~' || stray_space || depth < 0)
            fail_msg("at %zu of: %s", at, text);
    }
    assert_int_equal(depth, 0);
}

static void text_is_one_clean_line_and_json_parses(void **state)
{
    (void)state;
    struct gpu gpus[] = {{0x697d, "\"\\\n\xff[", "", false, 0, 0}, {.id = 1}};
    memset(gpus[1].name, 'x', sizeof(gpus[1].name));
    memset(gpus[1].pci, 'y', sizeof(gpus[1].pci));
    const struct capture_info source = {.gpus = gpus, .gpu_count = COUNT_OF(gpus)};
    struct buf out = {0};
    uint64_t seed = 1;
    unsigned exceptions = 0;
    for (unsigned round = 0; round < ROUNDS; round++) {
        const struct snapshot call = some_call(&seed, some_number(&seed));
        const enum fields_style style = (enum fields_style)below(&seed, 3);
        out.size = 0;
        fields_text(&out, &call, &source, style);
        check_text(buf_text(&out), out.size);

        out.size = 0;
        buf_char(&out, '{');
        fields_json(&out, &call, &source, style);
        buf_char(&out, '}');
        json_error_t error;
        json_t *json = json_loads(buf_text(&out), JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL, &error);
        if (!json_object_get(json, "in") || !json_object_get(json, "out"))
            fail_msg("round %u: %s in %s", round, error.text, buf_text(&out));
        json_decref(json);

        struct abi_pairs wait;
        struct abi_exception exception;
        struct abi_element in;
        struct abi_element out_element;
        struct abi_array returned;
        for (abi_exceptions_open(&returned, &call); abi_exceptions_next(&returned, &exception); exceptions++)
            assert_true(exception.gpu_id && *exception.cause);
        int64_t last = -1;
        abi_pairs_open(&wait, &call, ABI_WAIT_EVENTS_events_ptr);
        for (; abi_pairs_next(&wait, &in, &out_element); last = in.index)
            assert_true(in.index > last);
        free_call(&call);
    }
    /* The generated calls do reach the deepest fields. */
    assert_true(exceptions > 100);
    buf_free(&out);
}

static void describe(struct buf *out, const struct snapshot *call)
{
    for (int style = FIELDS_DECODED; style <= FIELDS_BRIEF; style++) {
        fields_text(out, call, NULL, (enum fields_style)style);
        fields_json(out, call, NULL, (enum fields_style)style);
    }
}

static void no_output_depends_on_a_share_handle(void **state)
{
    (void)state;
    uint64_t seed = 2;
    for (unsigned round = 0; round < 2000; round++) {
        struct snapshot call = some_call(&seed, 0x80 + round % 2);
        struct buf before = {0};
        struct buf after = {0};
        describe(&before, &call);
        abi_redact(call.cmd, (uint8_t *)call.in, call.in_size);
        abi_redact(call.cmd, (uint8_t *)call.out, call.out_size);
        describe(&after, &call);
        assert_string_equal(buf_text(&before), buf_text(&after));
        buf_free(&before);
        buf_free(&after);
        free_call(&call);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_is_one_clean_line_and_json_parses),
        cmocka_unit_test(no_output_depends_on_a_share_handle),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
