/* Reading facts: of a machine from files like those in /proc and /sys, and of a process. */
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/facts/fact_reader.h"
#include "capture/facts/library_facts.h"
#include "capture/facts/machine_facts.h"
#include "capture/facts/machine_watch.h"
#include "capture/facts/variable_facts.h"
#include "stream.h"
#include "sys/sysfs.h"
#include "sys/task/task_stat.h"

#define NODES SYSFS_TOPOLOGY "/nodes"
#define GPU "/sys/bus/pci/devices/0000:c2:00.0"

struct fake_machine {
    char root[32];
    struct facts *facts;
};

static int set_up(void **state)
{
    struct fake_machine *machine = *state = mem_alloc(1, sizeof(*machine));
    *machine = (struct fake_machine){.root = "/tmp/facts.XXXXXX"};
    return !mkdtemp(machine->root);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *position)
{
    (void)status;
    (void)type;
    (void)position;
    return remove(path);
}

static int tear_down(void **state)
{
    struct fake_machine *machine = *state;
    const int status = nftw(machine->root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    facts_release(machine->facts);
    free(machine);
    return status;
}

static void put(const struct fake_machine *machine, const char *file, const char *text)
{
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s%s", machine->root, file);
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    FILE *out = fopen(path, "we");
    assert_non_null(out);
    fprintf(out, "%s\n", text);
    fclose(out);
}

static void read_machine(struct fake_machine *machine)
{
    facts_replace(&machine->facts, machine_facts_read(machine->root));
}

/* Returns the value, or the reason if it is unknown, or "absent". */
static const char *text_of(const struct facts *facts, enum fact_kind kind, uint32_t gpu_id, const char *name)
{
    const struct fact *fact = facts_find(facts, kind, gpu_id, name);
    return !fact ? "absent" : fact->value ? fact->value : fact->reason;
}

#define assert_fact(facts, kind, gpu_id, name, text)                                                         \
    assert_string_equal(text_of(facts, kind, gpu_id, name), text)

static void the_driver_is_told_by_its_taint_and_its_helper_module(void **state)
{
    struct fake_machine *machine = *state;
    static const char *const steps[][3] = {
        {"/proc/cmdline", "", "there is no /sys/module"},
        {"/sys/module/ttm/taint", "", "not loaded"},
        {"/sys/module/amdgpu/parameters/noretry", "-1", "upstream"},
        {"/sys/module/amdgpu/taint", "E", "upstream"},
        {"/sys/module/amdgpu/taint", "OE", "out of tree"},
        {"/sys/module/amdkcl/taint", "OE", "DKMS"},
        {"/sys/module/amdgpu/version", "6.12.12", "DKMS"},
    };
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        put(machine, steps[i][0], steps[i][1]);
        read_machine(machine);
        assert_fact(machine->facts, FACT_SYSTEM, 0, "driver", steps[i][2]);
    }
    assert_fact(machine->facts, FACT_SYSTEM, 0, "driver_version", "6.12.12");
}

static void settings_are_read_and_an_unreadable_one_says_why(void **state)
{
    struct fake_machine *machine = *state;
    put(machine, "/etc/os-release", "NAME=\"Ubuntu\"\nPRETTY_NAME=\"Ubuntu 24.04.1 LTS\"\nID=ubuntu");
    put(machine, "/proc/cpuinfo", "processor\t: 0\nmodel\t\t: 17\nmodel name\t: EPYC\n\nmodel name\t: other");
    put(machine, "/proc/meminfo", "MemTotal:  8 kB\nHugetlb:  2048 kB");
    put(machine, "/sys/kernel/mm/transparent_hugepage/enabled", "always [madvise] never");
    put(machine, "/sys/class/iommu/ivhd0", "");
    put(machine, "/sys/module/amdgpu/parameters/noretry", "-1");
    put(machine, "/sys/module/amdgpu/parameters/virtual_display", "unlisted");
    put(machine, "/sys/module/amdgpu/parameters/mes/file", "");
    read_machine(machine);
    const struct facts *facts = machine->facts;
    assert_fact(facts, FACT_SYSTEM, 0, "distribution", "Ubuntu 24.04.1 LTS");
    assert_fact(facts, FACT_SYSTEM, 0, "cpu", "EPYC");
    assert_fact(facts, FACT_SYSTEM, 0, "memory_bytes", "8192");
    assert_fact(facts, FACT_SYSTEM, 0, "hugetlb_bytes", "2097152");
    assert_fact(facts, FACT_SYSTEM, 0, "transparent_hugepage", "madvise");
    assert_fact(facts, FACT_SYSTEM, 0, "iommu", "on");
    assert_fact(facts, FACT_SYSTEM, 0, "numa_balancing", "there is no /proc/sys/kernel/numa_balancing");
    assert_fact(facts, FACT_PARAMETER, 0, "noretry", "-1");
    assert_fact(facts, FACT_PARAMETER, 0, "virtual_display", "absent");
    assert_fact(facts, FACT_PARAMETER, 0, "sched_policy", "absent");
    assert_fact(facts, FACT_PARAMETER, 0, "mes",
                "cannot read /sys/module/amdgpu/parameters/mes: Is a directory");
}

static void a_partition_has_the_firmware_of_its_device_and_no_serial_number(void **state)
{
    struct fake_machine *machine = *state;
    put(machine, NODES "/0/gpu_id", "0");
    put(machine, NODES "/1/gpu_id", "77");
    put(machine, NODES "/1/properties", "simd_count 152\nsimd_per_cu 4\nlocation_id 49667\nunique_id 424242");
    put(machine, NODES "/1/mem_banks/0/properties", "heap_type 1\nsize_in_bytes 25769803776");
    put(machine, GPU "/device", "0x74a1");
    put(machine, GPU "/serial_number", "424242");
    put(machine, GPU "/unique_id", "424242");
    put(machine, GPU "/iommu_group/type", "identity");
    put(machine, GPU "/fw_version/mec_fw_version", "0x000000b1");
    put(machine, GPU "/fw_version/uvd_fw_version", "0x00000000");
    read_machine(machine);
    const struct facts *facts = machine->facts;
    assert_fact(facts, FACT_GPU, 77, "compute_units", "38");
    assert_fact(facts, FACT_GPU, 77, "vram_bytes", "25769803776");
    assert_fact(facts, FACT_GPU, 77, "device_id", "0x74a1");
    assert_fact(facts, FACT_GPU, 77, "iommu_mode", "identity");
    assert_fact(facts, FACT_GPU, 77, "vbios", "there is no " GPU "/vbios_version");
    assert_fact(facts, FACT_FIRMWARE, 77, "mec", "0x000000b1");
    assert_fact(facts, FACT_FIRMWARE, 77, "uvd", "absent");
    for (size_t i = 0; i < facts->count; i++)
        assert_lacks(facts->items[i].value ? facts->items[i].value : "", "424242");
}

static void only_listed_kernel_options_are_kept(void **state)
{
    (void)state;
    struct buf out = {0};
    machine_facts_kernel_options(&out,
                                 "root=/dev/sda iommu=pt token=x note=\"a pci=secret\" iommu.key=secret\t"
                                 "pci=realloc=off -- preempt=secret\n");
    assert_string_equal(buf_text(&out), "iommu=pt pci=realloc=off");
    buf_free(&out);
}

static void the_abi_is_that_of_the_driver_that_was_loaded_last(void **state)
{
    (void)state;
    struct capture_info *source = mem_alloc(1, sizeof(*source));
    struct gpu_watch gpus = {.version = {1, 10}};
    struct machine_watch watch = machine_watch_start(source, &gpus);
    assert_says(text_of(source->facts, FACT_SYSTEM, 0, "abi"), "no GET_VERSION call was traced");
    char seen[ABI_VERSION_SIZE] = "1.17";
    machine_watch_update(&watch, source, &gpus, seen);
    gpus.version = (struct topology_version){0};
    machine_watch_update(&watch, source, &gpus, seen);
    assert_fact(source->facts, FACT_SYSTEM, 0, "abi", "1.17");
    gpus.version = (struct topology_version){1, 11};
    machine_watch_update(&watch, source, &gpus, seen);
    assert_says(text_of(source->facts, FACT_SYSTEM, 0, "abi"), "no GET_VERSION call was traced");
    capture_info_free(source);
}

#define PARSE_VARIABLES(text) variable_facts_parse(&(struct buf){(char[]){text}, sizeof(text), 0})

static void only_whole_listed_names_are_variables(void **state)
{
    (void)state;
    struct facts *facts = PARSE_VARIABLES("HSA_TOKEN=a\0HSA_XNACK_KEY=b\0X=HSA_XNACK=c\0HSA_ENABLE_SDMA=\0"
                                          "ROCR_VISIBLE_DEVICES=GPU-4b2c,1,gpu-77");
    assert_int_equal(facts->count, 2);
    assert_null(facts->problem);
    assert_fact(facts, FACT_VARIABLE, 0, "HSA_ENABLE_SDMA", "");
    assert_fact(facts, FACT_VARIABLE, 0, "ROCR_VISIBLE_DEVICES", "GPU-...,1,GPU-...");
    facts_release(facts);
}

static void a_long_value_is_cut_and_an_overwritten_environment_is_reported(void **state)
{
    (void)state;
    struct buf environment = {0};
    buf_repeat(&environment, " ", 5);
    buf_add(&environment, "\0HSA_CU_MASK=", 13);
    buf_repeat(&environment, "1", 5000);
    buf_char(&environment, '\0');
    struct facts *facts = variable_facts_parse(&environment);
    assert_string_equal(facts->items[0].value + 199, "1...");
    assert_says(facts->problem, "overwritten");
    facts_release(facts);
    buf_free(&environment);
}

static void a_file_name_gives_a_listed_name_and_only_numbers(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"/opt/rocm/lib/libamdhip64.so.6.2.60200", "libamdhip64 6.2.60200"},
        {"/a/libhipblaslt.so.0.8 (deleted)", "libhipblaslt 0.8"},
        {"/torch/lib/librccl.so (deleted)", "librccl "},
        {"/x.libs/libdrm_amdgpu-0a1b2c3d.so.1.0.0", "libdrm_amdgpu 1.0.0"},
        {"/a/libMIOpen.so.1.secret", "libMIOpen 1"},
        {"/a/librccl-secret.so.1", "none "},
        {"/a/librccl.solver", "none "},
        {"/librccl.so.1/libc.so.6", "none "},
        {"[vdso]", "none "},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buf version = {0};
        char found[128];
        const char *name = library_parse_path(cases[i][0], &version);
        snprintf(found, sizeof(found), "%s %s", name ? name : "none", buf_text(&version));
        assert_string_equal(found, cases[i][1]);
        buf_free(&version);
    }
}

static struct process *process_with_pid(pid_t pid)
{
    struct task_stat stat;
    assert_true(task_stat_read((uint32_t)pid, 0, &stat));
    struct process *process = process_new(NULL);
    process->pid = (uint32_t)pid;
    process->start_ns = stat.start_ns;
    return process;
}

static void *map_code(const struct fake_machine *machine, const char *file, size_t size)
{
    char path[PATH_MAX];
    put(machine, file, "not ELF");
    snprintf(path, sizeof(path), "%s%s", machine->root, file);
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    void *code = mmap(NULL, size, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
    assert_ptr_not_equal(code, MAP_FAILED);
    close(fd);
    return code;
}

static void a_reader_finds_later_libraries_and_keeps_unloaded_ones(void **state)
{
    const struct fake_machine *machine = *state;
    struct process *process = process_with_pid(getpid());
    void *first = map_code(machine, "/librocblas.so.4.2", MIB);
    struct fact_reader *reader = fact_reader_start(process);
    fact_reader_finish(reader);
    assert_int_equal(process->libraries->count, 1);
    assert_null(process->variables->problem);

    munmap(first, MIB);
    put(machine, "/torch/version.py", "__all__ = ['__version__']\n__version__ = '2.5.1+rocm6.2'");
    void *torch = map_code(machine, "/torch/lib/libtorch_hip.so", MIB);
    void *bundled = map_code(machine, "/torch/lib/librocblas.so", MIB);
    fact_reader_check(reader, procfs_boot_ns());
    fact_reader_finish(reader);
    assert_int_equal(process->libraries->count, 3);
    const struct fact *libraries = process->libraries->items;
    assert_string_equal(libraries[0].value, "4.2");
    assert_string_equal(libraries[1].name, "librocblas");
    assert_true(!libraries[1].value && !libraries[1].build_id);
    assert_string_equal(libraries[2].value, "2.5.1+rocm6.2");
    munmap(torch, MIB);
    munmap(bundled, MIB);
    fact_reader_free(reader);
    process_release(process);
}

static void a_process_that_has_exited_is_not_said_to_have_no_libraries(void **state)
{
    (void)state;
    const pid_t child = fork();
    if (!child)
        _exit(0);
    siginfo_t ending;
    assert_int_equal(waitid(P_PID, (id_t)child, &ending, WEXITED | WNOWAIT), 0);
    struct process *process = process_with_pid(child);
    struct fact_reader *reader = fact_reader_start(process);
    fact_reader_finish(reader);
    assert_says(process->libraries->problem, "exited before");
    assert_says(process->variables->problem, "exited before");
    waitpid(child, NULL, 0);
    fact_reader_free(reader);
    process_release(process);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(the_driver_is_told_by_its_taint_and_its_helper_module),
        TEST(settings_are_read_and_an_unreadable_one_says_why),
        TEST(a_partition_has_the_firmware_of_its_device_and_no_serial_number),
        cmocka_unit_test(only_listed_kernel_options_are_kept),
        cmocka_unit_test(the_abi_is_that_of_the_driver_that_was_loaded_last),
        cmocka_unit_test(only_whole_listed_names_are_variables),
        cmocka_unit_test(a_long_value_is_cut_and_an_overwritten_environment_is_reported),
        cmocka_unit_test(a_file_name_gives_a_listed_name_and_only_numbers),
        TEST(a_reader_finds_later_libraries_and_keeps_unloaded_ones),
        cmocka_unit_test(a_process_that_has_exited_is_not_said_to_have_no_libraries),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
