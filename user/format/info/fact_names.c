#include "format/info/fact_names.h"

#include "base/mem.h"
#include "base/units.h"

static const struct fact_name {
    const char *name;
    const char *label;
    enum fact_unit unit;
} names[] = {
    {"kernel_build", "kernel build", UNIT_TEXT},
    {"kernel_options", "kernel options", UNIT_TEXT},
    {"cpu", "CPU", UNIT_TEXT},
    {"memory_bytes", "memory", UNIT_BYTES},
    {"hugetlb_bytes", "hugetlb pool", UNIT_BYTES},
    {"page_bytes", "page size", UNIT_BYTES},
    {"transparent_hugepage", "THP", UNIT_TEXT},
    {"transparent_hugepage_defrag", "THP defrag", UNIT_TEXT},
    {"numa_nodes", "NUMA nodes", UNIT_COUNT},
    {"numa_balancing", "NUMA balancing", UNIT_COUNT},
    {"iommu", "IOMMU", UNIT_TEXT},
    {"driver_version", "driver version", UNIT_TEXT},
    {"abi", "KFD ABI", UNIT_TEXT},
    {"denied_gpus", "denied GPUs", UNIT_COUNT},
    {"compute_units", "compute units", UNIT_COUNT},
    {"vram_bytes", "VRAM", UNIT_BYTES},
    {"device_id", "PCI device", UNIT_TEXT},
    {"revision", "PCI revision", UNIT_TEXT},
    {"iommu_mode", "IOMMU mode", UNIT_TEXT},
    {"vbios", "VBIOS", UNIT_TEXT},
    {"firmware_versions", "firmware", UNIT_TEXT},
};

/* A null value stands for any. */
static const struct {
    const char *name;
    const char *value;
    const char *meaning;
} meanings[] = {
    {"kernel_options", "", "of those that kfdprof reads"},
    {"numa_balancing", "0", "off"},
    {"numa_balancing", "1", "on"},
    {"numa_balancing", "2", "for memory tiering"},
    {"numa_balancing", "3", "on, and for memory tiering"},
    {"iommu_mode", "identity", "passthrough"},
    {"iommu_mode", "DMA", "translated"},
    {"iommu_mode", "DMA-FQ", "translated, with lazy flushing"},
    {"driver", "upstream", "the kernel's own amdgpu"},
    {"driver", "DKMS", "AMD's amdgpu"},
    {"denied_gpus", NULL, "kfdprof's device cgroup hides them"},
};

static const struct fact_name *find(const struct fact *fact)
{
    for (size_t i = 0; (fact->kind == FACT_SYSTEM || fact->kind == FACT_GPU) && i < COUNT_OF(names); i++) {
        if (strcmp(names[i].name, fact->name) == 0)
            return &names[i];
    }
    return NULL;
}

const char *fact_label(const struct fact *fact)
{
    const struct fact_name *known = find(fact);
    return known ? known->label : fact->name;
}

enum fact_unit fact_unit(const struct fact *fact)
{
    const struct fact_name *known = find(fact);
    return known ? known->unit : UNIT_TEXT;
}

bool fact_number(const struct fact *fact, uint64_t *number)
{
    return fact->value && fact_unit(fact) != UNIT_TEXT && units_parse_count(fact->value, number);
}

const char *fact_meaning(const struct fact *fact)
{
    for (size_t i = 0; fact->value && i < COUNT_OF(meanings); i++) {
        if (strcmp(meanings[i].name, fact->name) == 0 &&
            (!meanings[i].value || strcmp(meanings[i].value, fact->value) == 0))
            return meanings[i].meaning;
    }
    return NULL;
}
