#include "base/json.h"
#include "format/info/fact_names.h"
#include "format/info/info_rows.h"
#include "format/names.h"
#include "views/info/info_writers.h"

static void add_members(struct buf *out, const struct facts *facts, enum fact_kind kind, uint32_t gpu_id)
{
    for (size_t i = 0; facts && i < facts->count; i++) {
        const struct fact *fact = &facts->items[i];
        uint64_t number;
        if (fact->kind != kind || fact->gpu_id != gpu_id)
            continue;
        if (fact_number(fact, &number))
            json_uint(out, fact->name, number);
        else
            json_string(out, fact->name, fact->value);
    }
}

static void add_object(struct buf *out, const char *key, const struct facts *facts, enum fact_kind kind,
                       uint32_t gpu_id)
{
    json_object(out, key);
    add_members(out, facts, kind, gpu_id);
    json_object_end(out);
}

/* Adds a member for each fact of this GPU, or of the machine itself, that is unknown. */
static void add_reasons(struct buf *out, const struct facts *facts, uint32_t gpu_id)
{
    for (size_t i = 0; facts && i < facts->count; i++) {
        if (facts->items[i].gpu_id == gpu_id && !facts->items[i].value)
            json_string(out, facts->items[i].name, facts->items[i].reason);
    }
}

static void add_gpu(struct buf *out, const struct facts *facts, const struct gpu *gpu)
{
    json_object(out, NULL);
    json_uint(out, "gpu_id", gpu->id);
    json_string(out, "gpu_name", gpu->name);
    json_string(out, "gpu_pci", gpu->pci);
    json_bool(out, "removed", gpu->is_gone);
    add_object(out, "properties", facts, FACT_GPU, gpu->id);
    add_object(out, "firmware", facts, FACT_FIRMWARE, gpu->id);
    json_object(out, "unknown");
    add_reasons(out, facts, gpu->id);
    json_object_end(out);
    json_object_end(out);
}

static void add_process(struct buf *out, const struct process *process)
{
    json_object(out, NULL);
    names_process_json(out, process);
    json_array(out, "libraries");
    for (size_t i = 0; process->libraries && i < process->libraries->count; i++) {
        const struct fact *library = &process->libraries->items[i];
        json_object(out, NULL);
        json_text(out, "name", library->name);
        json_string(out, "version", library->value);
        json_string(out, "build_id", library->build_id);
        json_object_end(out);
    }
    json_array_end(out);
    add_object(out, "variables", process->variables, FACT_VARIABLE, 0);
    json_object(out, "unknown");
    if (info_list_problem(process->libraries))
        json_string(out, "libraries", info_list_problem(process->libraries));
    if (info_list_problem(process->variables))
        json_string(out, "variables", info_list_problem(process->variables));
    json_object_end(out);
    json_object_end(out);
}

static void add_host(struct buf *out, const struct inventory_host *host)
{
    const struct capture_info *source = host->source;
    json_object(out, NULL);
    json_string(out, "host", source->host);
    json_date(out, "start_time", wall_clock_date_ns(source, source->start_ns));
    json_string(out, "kernel", source->kernel);
    json_object(out, "system");
    add_members(out, source->facts, FACT_SYSTEM, 0);
    if (!source->facts && host->abi[0])
        json_text(out, "abi", host->abi);
    json_object_end(out);
    add_object(out, "parameters", source->facts, FACT_PARAMETER, 0);
    json_object(out, "unknown");
    add_reasons(out, source->facts, 0);
    if (info_missing_reason(source))
        json_text(out, "system", info_missing_reason(source));
    json_object_end(out);
    json_array(out, "gpus");
    for (size_t i = 0; i < source->gpu_count; i++)
        add_gpu(out, source->facts, &source->gpus[i]);
    json_array_end(out);
    json_array(out, "processes");
    for (size_t i = 0; i < host->process_count; i++)
        add_process(out, host->processes[i]);
    json_array_end(out);
    json_uint(out, "processes_left_out", host->left_out);
    json_object_end(out);
}

void info_json(struct buf *out, const struct inventory *inventory)
{
    json_object(out, NULL);
    json_array(out, "hosts");
    for (size_t i = 0; i < inventory->host_count; i++)
        add_host(out, &inventory->hosts[i]);
    json_array_end(out);
    json_object_end(out);
    buf_char(out, '\n');
}
