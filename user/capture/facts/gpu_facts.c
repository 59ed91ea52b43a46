#include "capture/facts/gpu_facts.h"

#include <errno.h>
#include <stdio.h>

#include "base/mem.h"
#include "sys/sysfs.h"

#define NODE SYSFS_TOPOLOGY "/nodes/%u"
#define PCI_DEVICE "/sys/bus/pci/devices/%s"

static uint64_t property(const struct fact_files *files, const char *key)
{
    const char *value = procfs_value(files->text.data, key);
    return value ? strtoull(value, NULL, 10) : 0;
}

static struct fact gpu_fact(const struct gpu *gpu, const char *name)
{
    return (struct fact){FACT_GPU, gpu->id, .name = name};
}

static void add_file(struct fact_files *files, const struct gpu *gpu, const char *name, const char *file)
{
    fact_files_read(files, PCI_DEVICE "/%s", gpu->pci, file);
    fact_files_add(files, gpu_fact(gpu, name));
}

static void add_iommu(struct fact_files *files, const struct gpu *gpu)
{
    struct fact fact = gpu_fact(gpu, "iommu_mode");
    fact.value = "none";
    if (!fact_files_exists(files, PCI_DEVICE "/iommu_group", gpu->pci) && files->error == ENOENT)
        facts_add(files->facts, fact);
    else
        add_file(files, gpu, fact.name, "iommu_group/type");
}

static void add_firmware(struct fact_files *files, const struct gpu *gpu)
{
    struct file_names names = fact_files_list(files, PCI_DEVICE "/fw_version", gpu->pci);
    if (files->error)
        fact_files_add(files, gpu_fact(gpu, "firmware_versions"));
    for (size_t i = 0; i < names.count; i++) {
        char *name = names.items[i];
        /* A block that the GPU lacks has the version 0, or in newer drivers gives EINVAL. */
        if (fact_files_read(files, PCI_DEVICE "/fw_version/%s", gpu->pci, name)
                ? !strtoull(files->text.data, NULL, 16)
                : files->error == EINVAL)
            continue;
        char *suffix = strstr(name, "_fw_version");
        if (suffix)
            *suffix = '\0';
        if (fact_name_is_valid(name))
            fact_files_add(files, (struct fact){FACT_FIRMWARE, gpu->id, .name = name});
    }
    file_names_free(&names);
}

static void add_pci_device(struct fact_files *files, struct gpu gpu)
{
    /* A partition has its number in place of the PCI function, and its files are those of function 0. */
    if (gpu.pci[0] && !fact_files_exists(files, PCI_DEVICE "/drm", gpu.pci))
        gpu.pci[strlen(gpu.pci) - 1] = '0';
    if (!fact_files_exists(files, PCI_DEVICE "/device", gpu.pci)) {
        fact_files_add(files, gpu_fact(&gpu, "device_id"));
        return;
    }
    if (fact_files_read(files, PCI_DEVICE "/product_name", gpu.pci) && files->text.size)
        fact_files_add(files, gpu_fact(&gpu, "product"));
    add_file(files, &gpu, "device_id", "device");
    add_file(files, &gpu, "revision", "revision");
    add_iommu(files, &gpu);
    add_file(files, &gpu, "vbios", "vbios_version");
    add_firmware(files, &gpu);
}

static void add_node(struct fact_files *files, uint32_t node, struct gpu gpu)
{
    if (!fact_files_read(files, NODE "/properties", node)) {
        fact_files_add(files, gpu_fact(&gpu, "device_id"));
        return;
    }
    sysfs_parse_gpu(&gpu, files->text.data);
    const uint64_t simds_per_unit = property(files, "simd_per_cu");
    if (simds_per_unit)
        fact_files_add_number(files, gpu_fact(&gpu, "compute_units"),
                              property(files, "simd_count") / simds_per_unit);
    if (fact_files_read(files, NODE "/mem_banks/0/properties", node))
        fact_files_add_number(files, gpu_fact(&gpu, "vram_bytes"), property(files, "size_in_bytes"));
    else
        fact_files_add(files, gpu_fact(&gpu, "vram_bytes"));
    add_pci_device(files, gpu);
}

void gpu_facts_add(struct fact_files *files)
{
    const struct id_list nodes = procfs_list("", "%s" SYSFS_TOPOLOGY "/nodes", files->root);
    uint64_t denied = 0;
    for (size_t i = 0; i < nodes.count; i++) {
        if (!fact_files_read(files, NODE "/gpu_id", nodes.ids[i])) {
            denied += files->error == EPERM;
            continue;
        }
        const struct gpu gpu = {.id = (uint32_t)strtoul(files->text.data, NULL, 10)};
        if (gpu.id)
            add_node(files, nodes.ids[i], gpu);
    }
    /* The driver hides the GPUs that a device cgroup denies to the reader. */
    if (denied)
        fact_files_add_number(files, (struct fact){FACT_SYSTEM, .name = "denied_gpus"}, denied);
    free(nodes.ids);
}
