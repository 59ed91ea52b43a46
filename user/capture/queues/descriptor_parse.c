#include "capture/queues/descriptor_parse.h"

#include <string.h>

#include "base/mem.h"

/* The positions, in dwords, are those of the driver's v9_structs.h to v12_structs.h. */
enum {
    FIRST_GENERATION = 9,
    LAST_GENERATION = 12,
    COMPUTE_READ_ADDRESS = 139,
    COMPUTE_WRITE_ADDRESS = 141,
    COMPUTE_RING_CONTROL = 145,
    COMPUTE_AQL_CONTROL = 181,
    SDMA_RING_CONTROL = 0,
    SDMA_DOORBELL = 22, /* up to gfx10 */
    SDMA_WORDS = 32,
    DOORBELL_MASK = 0x0ffffffc,
    /* A PM4 packet of the run list. */
    MAP_QUEUES_OPCODE = 0xa2,
    MAP_QUEUES_DOORBELL = 2,
    MAP_QUEUES_WRITE_ADDRESS = 5,
    MAP_QUEUES_WORDS = 7,
};

static const struct sdma_positions {
    uint8_t read_low;
    uint8_t read_high;
    uint8_t write_low; /* 0 if the driver does not set it */
    uint8_t write_high;
} sdma_positions[LAST_GENERATION + 1] = {
    [9] = {9, 8, 0, 0},
    [10] = {9, 8, 0, 0},
    [11] = {8, 7, 27, 26},
    [12] = {7, 8, 24, 25},
};

struct dump {
    uint32_t *words;
    size_t count;
};

/* Adds a line such as `  00000020: 0000001f ...` if it continues the dump. A GPU with several XCCs has a copy
 * of the descriptor for each, and only the first is kept. */
static void dump_add_line(struct dump *dump, const char *line)
{
    char *at;
    const unsigned long offset = strtoul(line, &at, 16);
    if (at == line || *at != ':' || offset != dump->count * sizeof(uint32_t))
        return;
    for (line = at + 1;; line = at) {
        const unsigned long word = strtoul(line, &at, 16);
        if (at == line)
            return;
        *MEM_PUSH(dump->words, dump->count) = (uint32_t)word;
    }
}

static uint64_t address_at(const uint32_t *words, size_t low, size_t high)
{
    return (uint64_t)words[high] << 32 | words[low];
}

/* Returns the number after `prefix`, or 0 if the line does not have the prefix. */
static uint32_t number_after(const char *line, const char *prefix, int base)
{
    const char *at = strstr(line, prefix);
    return at ? (uint32_t)strtoul(at + strlen(prefix), NULL, base) : 0;
}

/* A name such as gfx90a or gfx1100 has two more digits after the generation. Returns 0 if it is unknown. */
static uint32_t generation_of(const struct capture_info *source, uint32_t gpu_id)
{
    const struct gpu *gpu = capture_info_gpu(source, gpu_id);
    char name[sizeof(gpu->name)] = "";
    if (gpu && strlen(gpu->name) > 2)
        snprintf(name, sizeof(name), "%.*s", (int)strlen(gpu->name) - 2, gpu->name);
    const uint32_t generation = number_after(name, "gfx", 10);
    return generation >= FIRST_GENERATION && generation <= LAST_GENERATION ? generation : 0;
}

static void decode_compute(struct queue_layout *layout, const uint32_t *words)
{
    layout->format = words[COMPUTE_AQL_CONTROL] & 1 ? QUEUE_AQL : QUEUE_PM4;
    layout->ring_bytes = (uint32_t)(UINT64_C(8) << (words[COMPUTE_RING_CONTROL] & 0x3f));
    layout->read_address = address_at(words, COMPUTE_READ_ADDRESS, COMPUTE_READ_ADDRESS + 1);
    layout->write_address = address_at(words, COMPUTE_WRITE_ADDRESS, COMPUTE_WRITE_ADDRESS + 1);
}

static void decode_sdma(struct descriptor *descriptor, const uint32_t *words, struct sdma_positions at)
{
    struct queue_layout *layout = &descriptor->layout;
    layout->ring_bytes = (uint32_t)(UINT64_C(4) << (words[SDMA_RING_CONTROL] >> 1 & 0x1f));
    layout->read_address = address_at(words, at.read_low, at.read_high);
    if (at.write_low)
        layout->write_address = address_at(words, at.write_low, at.write_high);
    else
        descriptor->doorbell = words[SDMA_DOORBELL] & DOORBELL_MASK;
}

/* Decodes the dump into the last descriptor, and empties it. */
static void end_descriptor(struct descriptors *descriptors, struct dump *dump,
                           const struct capture_info *source)
{
    struct descriptor *last = descriptors->count ? &descriptors->items[descriptors->count - 1] : NULL;
    const uint32_t generation = last ? generation_of(source, last->layout.gpu_id) : 0;
    if (generation && last->layout.format == QUEUE_SDMA && dump->count >= SDMA_WORDS)
        decode_sdma(last, dump->words, sdma_positions[generation]);
    else if (generation && last->layout.format == QUEUE_COMPUTE && dump->count > COMPUTE_AQL_CONTROL)
        decode_compute(&last->layout, dump->words);
    free(dump->words);
    *dump = (struct dump){0};
}

struct descriptors descriptors_parse(FILE *mqds, const struct capture_info *source)
{
    struct descriptors descriptors = {0};
    struct dump dump = {0};
    uint32_t pid = 0;
    char line[256];
    while (fgets(line, sizeof(line), mqds)) {
        const uint32_t gpu_id = number_after(line, " queue on device ", 16);
        if (gpu_id) {
            end_descriptor(&descriptors, &dump, source);
            *MEM_PUSH(descriptors.items, descriptors.count) = (struct descriptor){
                .pid = pid,
                .layout = {.format = strstr(line, "SDMA") ? QUEUE_SDMA : QUEUE_COMPUTE, .gpu_id = gpu_id}};
        } else if (strstr(line, "Process ")) {
            pid = number_after(line, "Process ", 10);
        } else {
            dump_add_line(&dump, line);
        }
    }
    end_descriptor(&descriptors, &dump, source);
    return descriptors;
}

static bool lacks_write_address(const struct descriptor *descriptor)
{
    return descriptor->layout.read_address && !descriptor->layout.write_address;
}

bool descriptors_need_run_lists(const struct descriptors *descriptors)
{
    for (size_t i = 0; i < descriptors->count; i++) {
        if (lacks_write_address(&descriptors->items[i]))
            return true;
    }
    return false;
}

/* No two queues of a GPU have the same doorbell. */
static void add_mapped_queue(struct descriptors *descriptors, uint32_t gpu_id, const uint32_t *packet)
{
    for (size_t i = 0; i < descriptors->count; i++) {
        struct descriptor *descriptor = &descriptors->items[i];
        if (lacks_write_address(descriptor) && descriptor->layout.gpu_id == gpu_id &&
            descriptor->doorbell == (packet[MAP_QUEUES_DOORBELL] & DOORBELL_MASK))
            descriptor->layout.write_address =
                address_at(packet, MAP_QUEUES_WRITE_ADDRESS, MAP_QUEUES_WRITE_ADDRESS + 1);
    }
}

/* Goes through the dump's packets, and empties it. */
static void end_run_list(struct descriptors *descriptors, uint32_t gpu_id, struct dump *dump)
{
    for (size_t at = 0; at + MAP_QUEUES_WORDS <= dump->count; at += (dump->words[at] >> 16 & 0x3fff) + 2) {
        if ((dump->words[at] >> 8 & 0xff) == MAP_QUEUES_OPCODE)
            add_mapped_queue(descriptors, gpu_id, dump->words + at);
    }
    free(dump->words);
    *dump = (struct dump){0};
}

void descriptors_add_run_lists(struct descriptors *descriptors, FILE *rls)
{
    struct dump dump = {0};
    uint32_t gpu_id = 0;
    char line[256];
    while (fgets(line, sizeof(line), rls)) {
        const uint32_t next = number_after(line, ", gpu_id ", 16);
        if (next) {
            end_run_list(descriptors, gpu_id, &dump);
            gpu_id = next;
        } else {
            dump_add_line(&dump, line);
        }
    }
    end_run_list(descriptors, gpu_id, &dump);
}
