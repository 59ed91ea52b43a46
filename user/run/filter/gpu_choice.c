#include "run/filter/gpu_choice.h"

#include <stdio.h>
#include <strings.h>

#include "base/mem.h"
#include "run/filter/number_list.h"

enum {
    MAX_GPU_INDEX = 255,
    MAX_GPU_ID = 0xffff,
    MAX_PCI_DOMAIN = 0xfffff,
    MAX_PCI_BUS = 0xff,
    MAX_PCI_DEVICE = 0x1f,
    MAX_PCI_FUNCTION = 7,
};

/* Reads hexadecimal digits, and moves past them. */
static bool take_hex(const char **at, uint32_t max, uint32_t *number)
{
    const size_t digits = strspn(*at, "0123456789abcdefABCDEF");
    char *end;
    const unsigned long value = strtoul(*at, &end, 16);
    const bool valid = digits && end == *at + digits && value <= max;
    *at += digits;
    *number = (uint32_t)value;
    return valid;
}

static bool take_char(const char **at, char expected)
{
    const bool found = **at == expected;
    *at += found;
    return found;
}

/* [DOMAIN:]BUS:DEVICE[.FUNCTION] */
static bool parse_pci(struct gpu_choice *choice, const char *at)
{
    uint32_t domain = 0;
    uint32_t bus;
    uint32_t device;
    uint32_t function = 0;
    const bool has_domain = strchr(at, ':') != strrchr(at, ':');
    if (has_domain && !(take_hex(&at, MAX_PCI_DOMAIN, &domain) && take_char(&at, ':')))
        return false;
    if (!take_hex(&at, MAX_PCI_BUS, &bus) || !take_char(&at, ':') || !take_hex(&at, MAX_PCI_DEVICE, &device))
        return false;
    const bool has_function = take_char(&at, '.');
    if ((has_function && !take_hex(&at, MAX_PCI_FUNCTION, &function)) || *at)
        return false;
    choice->kind = GPU_CHOICE_PCI;
    snprintf(choice->pci, sizeof(choice->pci), "%04x:%02x:%02x.%.*x", domain & MAX_PCI_DOMAIN,
             bus & MAX_PCI_BUS, device & MAX_PCI_DEVICE, has_function, function & MAX_PCI_FUNCTION);
    return true;
}

static bool parse_id(struct gpu_choice *choice, const char *at)
{
    struct number_range decimal;
    choice->kind = GPU_CHOICE_ID;
    if (!at[strspn(at, "0123456789")]) {
        const bool valid = number_range_parse(&decimal, at, MAX_GPU_ID);
        choice->number = (uint32_t)decimal.first;
        return valid;
    }
    at += strncasecmp(at, "0x", 2) == 0 ? 2 : 0;
    return take_hex(&at, MAX_GPU_ID, &choice->number) && !*at && choice->number;
}

bool gpu_choices_parse(struct gpu_choices *choices, const char *text)
{
    struct number_range indexes;
    if (number_range_parse(&indexes, text, MAX_GPU_INDEX)) {
        for (uint64_t index = indexes.first; index <= indexes.last; index++)
            *MEM_PUSH(choices->items, choices->count) =
                (struct gpu_choice){.kind = GPU_CHOICE_INDEX, .number = (uint32_t)index};
        return true;
    }
    struct gpu_choice choice = {0};
    const bool valid = strchr(text, ':') ? parse_pci(&choice, text) : parse_id(&choice, text);
    if (valid)
        *MEM_PUSH(choices->items, choices->count) = choice;
    return valid;
}

static bool means(const struct gpu_choice *choice, const struct capture_info *source, uint32_t gpu_id)
{
    if (choice->kind == GPU_CHOICE_PCI) {
        const struct gpu *gpu = capture_info_gpu(source, gpu_id);
        return gpu && strncmp(gpu->pci, choice->pci, strlen(choice->pci)) == 0;
    }
    if (choice->kind == GPU_CHOICE_ID || capture_info_gpu(source, choice->number))
        return choice->number == gpu_id;
    return choice->number < source->gpu_count && source->gpus[choice->number].id == gpu_id;
}

bool gpu_choices_match(const struct gpu_choices *choices, const struct capture_info *source, uint32_t gpu_id)
{
    for (size_t i = 0; gpu_id && i < choices->count; i++) {
        if (means(&choices->items[i], source, gpu_id))
            return true;
    }
    return false;
}

bool gpu_choice_is_known(const struct gpu_choice *choice, const struct capture_info *source)
{
    for (size_t i = 0; i < source->gpu_count; i++) {
        if (means(choice, source, source->gpus[i].id))
            return true;
    }
    return false;
}

void gpu_choice_text(struct buf *out, const struct gpu_choice *choice)
{
    if (choice->kind == GPU_CHOICE_PCI)
        buf_add(out, choice->pci, strlen(choice->pci) - !strchr(choice->pci, '.')[1]);
    else if (choice->kind == GPU_CHOICE_ID)
        buf_hex(out, choice->number);
    else
        buf_uint(out, choice->number);
}
