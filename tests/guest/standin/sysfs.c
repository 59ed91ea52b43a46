// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* /sys/class/kfd/kfd: a topology of one CPU and two GPUs, and the means to publish each process's totals. */
#include "standin.h"

#define GFX942 90402
#define FIRST_RENDER_MINOR 128

struct kobject *processes_folder;
static struct kobject *topology_folder, *nodes_folder;
static struct value_file generation_file;

static struct topology_node {
    struct kobject *folder;
    u64 gpu_id;
    char properties[320];
    struct value_file files[3];
} topology[1 + STANDIN_GPUS];

static ssize_t show(struct kobject *folder, struct kobj_attribute *attribute, char *buffer)
{
    const struct value_file *file = container_of(attribute, struct value_file, attribute);

    return file->number ? sysfs_emit(buffer, "%llu\n", *file->number)
                        : sysfs_emit(buffer, "%s\n", file->text);
}

static void add_file(struct kobject *folder, struct value_file *file)
{
    file->attribute = (struct kobj_attribute){.attr = {.name = file->name, .mode = 0444}, .show = show};
    if (folder)
        WARN_ON(sysfs_create_file(folder, &file->attribute.attr));
}

void add_number(struct kobject *folder, struct value_file *file, const u64 *number, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(file->name, sizeof(file->name), format, arguments);
    va_end(arguments);
    file->number = number;
    add_file(folder, file);
}

static void add_text(struct kobject *folder, struct value_file *file, const char *text, const char *name)
{
    strscpy(file->name, name, sizeof(file->name));
    file->text = text;
    add_file(folder, file);
}

struct kobject *add_folder(struct kobject *parent, const char *format, ...)
{
    char name[24];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(name, sizeof(name), format, arguments);
    va_end(arguments);
    return parent ? kobject_create_and_add(name, parent) : NULL;
}

void remove_folder(struct kobject **folder)
{
    kobject_del(*folder);
    kobject_put(*folder);
    *folder = NULL;
}

static void add_node(int index, const struct kfd_node *gpu)
{
    struct topology_node *node = &topology[index];

    node->gpu_id = gpu ? gpu->id : 0;
    snprintf(
        node->properties, sizeof(node->properties),
        "cpu_cores_count %u\nsimd_count %u\nmem_banks_count 0\ncaches_count 0\nio_links_count 0\n"
        "gfx_target_version %u\nvendor_id %u\ndevice_id %u\nlocation_id %u\ndomain 0\ndrm_render_minor %u",
        gpu ? 0 : num_online_cpus(), gpu ? 1216 : 0, gpu ? GFX942 : 0, gpu ? 0x1002 : 0, gpu ? 0x74a1 : 0,
        gpu ? gpu->location_id : 0, gpu ? FIRST_RENDER_MINOR + index - 1 : 0);
    node->folder = add_folder(nodes_folder, "%d", index);
    add_number(node->folder, &node->files[0], &node->gpu_id, "gpu_id");
    add_text(node->folder, &node->files[1], node->properties, "properties");
    add_text(node->folder, &node->files[2], gpu ? "ip discovery" : "", "name");
}

void topology_init(struct kobject *device)
{
    processes_folder = add_folder(device, "proc");
    topology_folder = add_folder(device, "topology");
    add_text(topology_folder, &generation_file, "3", "generation_id");
    nodes_folder = add_folder(topology_folder, "nodes");
    add_node(0, NULL);
    for (int i = 0; i < STANDIN_GPUS; i++)
        add_node(1 + i, &nodes[i]);
}

void topology_exit(void)
{
    for (int i = 0; i < ARRAY_SIZE(topology); i++)
        remove_folder(&topology[i].folder);
    remove_folder(&nodes_folder);
    remove_folder(&topology_folder);
    remove_folder(&processes_folder);
}
