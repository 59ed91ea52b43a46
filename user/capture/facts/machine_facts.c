#include "capture/facts/machine_facts.h"

#include <errno.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/mem.h"
#include "base/units.h"
#include "capture/facts/fact_files.h"
#include "capture/facts/gpu_facts.h"

#define AMDGPU "/sys/module/amdgpu"
#define HUGE_PAGES "/sys/kernel/mm/transparent_hugepage"

static const char *const kernel_options[] = {
    "amd_iommu", "default_hugepagesz",   "hugepages",    "hugepagesz",     "intel_iommu",
    "iommu",     "iommu.passthrough",    "iommu.strict", "numa_balancing", "pci",
    "preempt",   "transparent_hugepage",
};

/* Those that change scheduling, memory limits, fault handling or recovery. No driver has them all. */
static const char *const amdgpu_parameters[] = {
    "cwsr_enable",
    "debug_evictions",
    "gpu_recovery",
    "gttsize",
    "halt_if_hws_hang",
    "hws_max_conc_proc",
    "lockup_timeout",
    "max_num_of_queues_per_device",
    "mcbp",
    "mes",
    "mtype_local",
    "no_queue_eviction_on_vm_fault",
    "no_system_mem_limit",
    "noretry",
    "pcie_p2p",
    "queue_preemption_timeout_ms",
    "runpm",
    "sched_policy",
    "send_sigterm",
    "use_xgmi_p2p",
    "vm_fragment_size",
    "vm_size",
    "vm_update_mode",
    "vramlimit",
};

static void add_text(struct fact_files *files, const char *name, const char *value)
{
    facts_add(files->facts, (struct fact){FACT_SYSTEM, .name = name, .value = value});
}

static void add_number(struct fact_files *files, const char *name, uint64_t number)
{
    fact_files_add_number(files, (struct fact){FACT_SYSTEM, .name = name}, number);
}

/* Returns false, and adds the fact as unknown, if the file cannot be read. */
static bool read_for(struct fact_files *files, const char *name, const char *path)
{
    if (fact_files_read(files, "%s", path))
        return true;
    fact_files_add(files, (struct fact){FACT_SYSTEM, .name = name});
    return false;
}

/* The whole file is slow to produce on a machine with many CPUs, so this stops at the first one. */
static void add_cpu(struct fact_files *files)
{
    struct buf path = {0};
    buf_printf(&path, "%s/proc/cpuinfo", files->root);
    FILE *file = fopen(buf_text(&path), "re");
    buf_free(&path);
    if (!file)
        return;
    for (char line[256]; fgets(line, sizeof(line), file) && line[0] != '\n';) {
        line[strcspn(line, "\n")] = '\0';
        if (procfs_value(line, "model name"))
            add_text(files, "cpu", procfs_value(line, "model name"));
    }
    fclose(file);
}

static void add_distribution(struct fact_files *files)
{
    static const char key[] = "PRETTY_NAME=";
    if (!read_for(files, "distribution", "/etc/os-release"))
        return;
    char *value = strstr(files->text.data, key);
    if (!value)
        return;
    value += strlen(key);
    value += strspn(value, "\"'");
    value[strcspn(value, "\"'\n")] = '\0';
    add_text(files, "distribution", value);
}

/* Returns the length of the first word. The kernel keeps blanks that are between double quotes. */
static size_t word_size(const char *text)
{
    size_t size = 0;
    for (bool is_quoted = false; text[size] && (is_quoted || !strchr(" \t\n", text[size])); size++)
        is_quoted ^= text[size] == '"';
    return size;
}

void machine_facts_kernel_options(struct buf *out, const char *command_line)
{
    for (const char *word = command_line; *(word += strspn(word, " \t\n")); word += word_size(word)) {
        /* The rest are arguments of init. */
        if (word_size(word) == 2 && strncmp(word, "--", 2) == 0)
            return;
        for (size_t i = 0; i < COUNT_OF(kernel_options); i++) {
            const size_t size = strlen(kernel_options[i]);
            if (strncmp(word, kernel_options[i], size) != 0 || word[size] != '=')
                continue;
            buf_str(out, out->size ? " " : "");
            buf_add(out, word, word_size(word));
        }
    }
}

static void add_kernel(struct fact_files *files)
{
    struct utsname names = {0};
    uname(&names);
    add_text(files, "kernel_build", names.version);
    if (read_for(files, "kernel_options", "/proc/cmdline")) {
        struct buf options = {0};
        machine_facts_kernel_options(&options, files->text.data);
        add_text(files, "kernel_options", buf_text(&options));
        buf_free(&options);
    }
    add_text(files, "architecture", names.machine);
}

static uint64_t number_after(const struct fact_files *files, const char *key)
{
    const char *value = procfs_value(files->text.data, key);
    return value ? strtoull(value, NULL, 10) : 0;
}

/* The file lists the choices, with brackets around the present one. */
static void add_choice(struct fact_files *files, const char *name, const char *path)
{
    if (!read_for(files, name, path))
        return;
    char *choice = strchr(files->text.data, '[');
    choice = choice ? choice + 1 : files->text.data;
    choice[strcspn(choice, "]")] = '\0';
    add_text(files, name, choice);
}

static void add_file(struct fact_files *files, const char *name, const char *path)
{
    if (read_for(files, name, path))
        add_text(files, name, files->text.data);
}

static void add_memory(struct fact_files *files)
{
    if (read_for(files, "memory_bytes", "/proc/meminfo")) {
        add_number(files, "memory_bytes", number_after(files, "MemTotal") * KIB);
        if (procfs_value(files->text.data, "Hugetlb"))
            add_number(files, "hugetlb_bytes", number_after(files, "Hugetlb") * KIB);
    }
    add_number(files, "page_bytes", (uint64_t)sysconf(_SC_PAGESIZE));
    add_choice(files, "transparent_hugepage", HUGE_PAGES "/enabled");
    add_choice(files, "transparent_hugepage_defrag", HUGE_PAGES "/defrag");
    const struct id_list nodes = procfs_list("node", "%s/sys/devices/system/node", files->root);
    if (nodes.count)
        add_number(files, "numa_nodes", nodes.count);
    free(nodes.ids);
    add_file(files, "numa_balancing", "/proc/sys/kernel/numa_balancing");
}

/* Each GPU has its own mode. This says only whether the kernel drives an IOMMU at all. */
static void add_iommu(struct fact_files *files)
{
    struct file_names units = fact_files_list(files, "/sys/class/iommu");
    if (files->error)
        fact_files_add(files, (struct fact){FACT_SYSTEM, .name = "iommu"});
    else
        add_text(files, "iommu", units.count ? "on" : "off");
    file_names_free(&units);
}

/* Only AMD's own tree gives the module a version, and only its DKMS package has the module amdkcl. */
static void add_driver(struct fact_files *files)
{
    if (!fact_files_exists(files, "/sys/module")) {
        fact_files_add(files, (struct fact){FACT_SYSTEM, .name = "driver"});
        return;
    }
    if (!fact_files_exists(files, AMDGPU)) {
        add_text(files, "driver", "not loaded");
        return;
    }
    /* A driver that is built into the kernel has no such file. */
    if (!fact_files_read(files, AMDGPU "/taint") && files->error != ENOENT)
        fact_files_add(files, (struct fact){FACT_SYSTEM, .name = "driver"});
    else if (files->error || !strchr(files->text.data, 'O'))
        add_text(files, "driver", "upstream");
    else
        add_text(files, "driver", fact_files_exists(files, "/sys/module/amdkcl") ? "DKMS" : "out of tree");
    if (fact_files_read(files, AMDGPU "/version"))
        add_text(files, "driver_version", files->text.data);
}

static void add_parameter(struct fact_files *files, const char *name, const char *module, const char *file)
{
    if (fact_files_read(files, "/sys/module/%s/parameters/%s", module, file) || files->error != ENOENT)
        fact_files_add(files, (struct fact){FACT_PARAMETER, .name = name});
}

struct facts *machine_facts_read(const char *root)
{
    struct fact_files files = {.root = root, .facts = facts_new(NULL)};
    add_text(&files, "kfdprof", KFDPROF_VERSION);
    add_distribution(&files);
    add_kernel(&files);
    add_cpu(&files);
    add_memory(&files);
    add_iommu(&files);
    add_driver(&files);
    for (size_t i = 0; i < COUNT_OF(amdgpu_parameters); i++)
        add_parameter(&files, amdgpu_parameters[i], "amdgpu", amdgpu_parameters[i]);
    /* The DKMS driver brings its own TTM. */
    add_parameter(&files, "ttm.pages_limit", "ttm", "pages_limit");
    add_parameter(&files, "amdttm.pages_limit", "amdttm", "pages_limit");
    gpu_facts_add(&files);
    return fact_files_finish(&files);
}

void machine_facts_set_abi(struct facts *facts, const char *version, const char *reason)
{
    facts_set(facts,
              (struct fact){FACT_SYSTEM, .name = "abi", .value = version, .reason = version ? NULL : reason});
}
