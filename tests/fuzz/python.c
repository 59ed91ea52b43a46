/* Feeds bytes to the parser of line tables, and to the decoder of the frames that a walk has copied. */
#include <stdlib.h>

#include "base/mem.h"
#include "unwind/python/line_table.h"
#include "unwind/python/placement.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct fuzzed_head {
    int32_t first_line;
    int16_t offset;
    uint8_t is_3_10;
    uint8_t cut;
};

/* A table that is cut short gives the same line, or none. */
static void check_table(const struct fuzzed_head *head, struct line_table table)
{
    const uint32_t line = line_table_find(&table, head->offset);
    table.size = MIN(table.size, head->cut);
    const uint32_t again = line_table_find(&table, head->offset);
    if (again && again != line)
        abort();
}

static void check_frames(const struct line_table *bytes)
{
    static const uint64_t stack_pointers[] = {0x10, 0x100, 0x80, 0x10000};
    const struct native_frames native = {stack_pointers, COUNT_OF(stack_pointers), bytes->first_line & 1, 1};
    struct wire_python *message = mem_alloc(1, sizeof(*message) + bytes->size);
    *message = (struct wire_python){.target.minor = bytes->minor, .size = (uint32_t)bytes->size};
    memcpy(message + 1, bytes->bytes, bytes->size);
    static struct python_frames frames;
    const struct python_chain *chain = python_frames_decode(&frames, message);
    uint8_t places[STACK_MAX_PYTHON_FRAMES];
    const bool is_placed = place_python_frames(chain, &native, places);
    for (size_t i = 0; is_placed && i < chain->count; i++) {
        if (places[i] > native.count || (i && places[i] < places[i - 1]))
            abort();
    }
    free(message);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct fuzzed_head head;
    if (size < sizeof(head))
        return 0;
    memcpy(&head, data, sizeof(head));
    const struct line_table table = {data + sizeof(head), size - sizeof(head), head.first_line,
                                     head.is_3_10 & 1 ? 10 : 11};
    check_table(&head, table);
    check_frames(&table);
    return 0;
}
