/* The items of --gpu. Which GPU an item means depends on the machine, so each source is matched on its own.
 */
#pragma once

#include "base/buf.h"
#include "record/capture_info.h"

enum gpu_choice_kind {
    GPU_CHOICE_ID,
    /* A small decimal number: the gpu_id if a GPU has that one, and otherwise an index in the source's GPUs.
     */
    GPU_CHOICE_INDEX,
    GPU_CHOICE_PCI,
};

struct gpu_choice {
    enum gpu_choice_kind kind;
    uint32_t number;
    char pci[16]; /* as in struct gpu. If it ends with the dot, it matches every function */
};

struct gpu_choices {
    struct gpu_choice *items;
    size_t count;
};

/* Adds an index, a range of indexes, a gpu_id or a PCI address. Returns false for any other text. */
bool gpu_choices_parse(struct gpu_choices *choices, const char *text);
/* An item that is a gpu_id matches even if the source has no such GPU, as a device cgroup can hide one. */
bool gpu_choices_match(const struct gpu_choices *choices, const struct capture_info *source, uint32_t gpu_id);
/* Whether the item means one of the source's GPUs. */
bool gpu_choice_is_known(const struct gpu_choice *choice, const struct capture_info *source);
void gpu_choice_text(struct buf *out, const struct gpu_choice *choice);
