#include "format/info/info_rows.h"

#include "base/mem.h"
#include "base/text.h"
#include "base/units.h"
#include "format/info/fact_names.h"
#include "format/names.h"

enum {
    MAX_NAMES = 16,
    MAX_GROUPS = 16,
};

struct row_builder {
    const struct info_writer *writer;
    struct buf text; /* of the next row or heading */
};

struct process_range {
    struct process *const *items;
    size_t count;
};

const char *info_missing_reason(const struct capture_info *source)
{
    if (source->facts)
        return NULL;
    return source->features & CAPTURES_FACTS
               ? "the part of the recording that describes the machine is damaged, or was not read"
               : "this recording has no settings, firmware, libraries or variables, because an older kfdprof "
                 "made it, or `serve --history` did. Run `kfdprof info` on that machine, or record again";
}

const char *info_list_problem(const struct facts *facts)
{
    return facts ? facts->problem : "the recording does not have them";
}

static void end_row(struct row_builder *rows, const char *label)
{
    rows->writer->row(rows->writer->self, label, buf_text(&rows->text));
    rows->text.size = 0;
}

static void end_part(struct row_builder *rows)
{
    rows->writer->part(rows->writer->self, buf_text(&rows->text));
    rows->text.size = 0;
}

static void add_row(struct row_builder *rows, const char *label, const char *text)
{
    text_safe(&rows->text, text);
    end_row(rows, label);
}

static void add_unknown(struct buf *out, const char *reason)
{
    buf_str(out, reason ? "unknown: " : "unknown");
    text_safe(out, reason ? reason : "");
}

static void add_fact_row(struct row_builder *rows, const struct fact *fact)
{
    uint64_t number;
    if (!fact->value)
        add_unknown(&rows->text, fact->reason);
    else if (fact_unit(fact) == UNIT_BYTES && fact_number(fact, &number))
        units_size(&rows->text, number);
    else
        text_safe(&rows->text, fact->value[0] ? fact->value : "none");
    if (fact_meaning(fact))
        buf_printf(&rows->text, " (%s)", fact_meaning(fact));
    end_row(rows, fact_label(fact));
}

static void add_pair(struct buf *out, const struct fact *fact)
{
    buf_printf(out, "%s=", fact->name);
    text_safe(out, fact->value ? fact->value : "");
}

/* Writes one row for the known facts of this kind, and one for each of the others. */
static void add_pairs(struct row_builder *rows, const char *label, const struct facts *facts,
                      enum fact_kind kind, uint32_t gpu_id)
{
    for (int is_known = 1; is_known >= 0; is_known--) {
        for (size_t i = 0; i < facts->count; i++) {
            const struct fact *fact = &facts->items[i];
            if (fact->kind != kind || fact->gpu_id != gpu_id || (fact->value != NULL) != is_known)
                continue;
            if (is_known) {
                buf_str(&rows->text, rows->text.size ? " " : "");
                add_pair(&rows->text, fact);
                continue;
            }
            buf_printf(&rows->text, "%s is ", fact->name);
            add_unknown(&rows->text, fact->reason);
            end_row(rows, label);
            label = "";
        }
        if (rows->text.size) {
            end_row(rows, label);
            label = "";
        }
    }
}

static void add_fact_rows(struct row_builder *rows, const struct facts *facts, enum fact_kind kind,
                          uint32_t gpu_id)
{
    for (size_t i = 0; i < facts->count; i++) {
        if (facts->items[i].kind == kind && facts->items[i].gpu_id == gpu_id)
            add_fact_row(rows, &facts->items[i]);
    }
}

/* The facts of one GPU are next to each other. Returns them as a list that owns nothing. */
static struct facts facts_of_gpu(const struct facts *facts, uint32_t gpu_id)
{
    size_t first = 0;
    while (facts && first < facts->count && facts->items[first].gpu_id != gpu_id)
        first++;
    size_t end = first;
    while (facts && end < facts->count && facts->items[end].gpu_id == gpu_id)
        end++;
    return (struct facts){.items = end > first ? facts->items + first : NULL, .count = end - first};
}

static bool are_alike(const struct facts *a, const struct facts *b)
{
    bool alike = a->count == b->count;
    for (size_t i = 0; alike && i < a->count; i++)
        alike = fact_compare(&a->items[i], &b->items[i]) == 0;
    return alike;
}

static void add_gpus(struct row_builder *rows, const struct capture_info *source)
{
    struct facts *lists = mem_alloc(source->gpu_count, sizeof(*lists));
    bool *is_shown = mem_alloc(source->gpu_count, sizeof(*is_shown));
    for (size_t i = 0; i < source->gpu_count; i++)
        lists[i] = facts_of_gpu(source->facts, source->gpus[i].id);
    for (size_t first = 0; first < source->gpu_count; first++) {
        if (is_shown[first])
            continue;
        for (size_t i = first; i < source->gpu_count; i++) {
            if (is_shown[i] || !are_alike(&lists[first], &lists[i]))
                continue;
            is_shown[i] = true;
            buf_str(&rows->text, i > first ? ", " : "");
            names_gpu(&rows->text, source, source->gpus[i].id);
            buf_str(&rows->text, source->gpus[i].is_gone ? " that was removed" : "");
        }
        end_part(rows);
        add_fact_rows(rows, &lists[first], FACT_GPU, source->gpus[first].id);
        add_pairs(rows, "firmware", &lists[first], FACT_FIRMWARE, source->gpus[first].id);
    }
    free(lists);
    free(is_shown);
}

static bool is_same_machine(const struct capture_info *a, const struct capture_info *b)
{
    bool same = a->facts && strcmp(a->kernel, b->kernel) == 0 && a->gpu_count == b->gpu_count;
    for (size_t i = 0; same && i < a->gpu_count; i++) {
        const struct gpu *left = &a->gpus[i];
        const struct gpu *right = &b->gpus[i];
        same = left->id == right->id && strcmp(left->name, right->name) == 0 &&
               strcmp(left->pci, right->pci) == 0 && left->is_gone == right->is_gone;
    }
    return same && facts_compare(a->facts, b->facts) == 0;
}

static void add_machine(struct row_builder *rows, const struct inventory *inventory,
                        const struct inventory_host *host)
{
    const struct capture_info *source = host->source;
    for (const struct inventory_host *other = inventory->hosts; other < host; other++) {
        if (is_same_machine(source, other->source)) {
            buf_str(&rows->text, "the same kernel, settings and GPUs as ");
            add_row(rows, "machine", other->source->host);
            return;
        }
    }
    add_row(rows, "kernel", source->kernel);
    if (source->facts) {
        add_fact_rows(rows, source->facts, FACT_SYSTEM, 0);
        add_pairs(rows, "parameters", source->facts, FACT_PARAMETER, 0);
    } else {
        if (host->abi[0])
            add_row(rows, "KFD ABI", host->abi);
        add_unknown(&rows->text, info_missing_reason(source));
        end_row(rows, "the rest");
    }
    if (!source->gpu_count)
        add_row(rows, "GPUs", "the driver shows none");
    add_gpus(rows, source);
}

static int compare_pids(const void *a, const void *b)
{
    return process_compare(*(struct process *const *)a, *(struct process *const *)b);
}

static void add_names(struct row_builder *rows, struct process_range range)
{
    struct process **sorted = mem_copy(range.items, range.count * sizeof(*sorted));
    mem_sort(sorted, range.count, sizeof(*sorted), compare_pids);
    const size_t shown = rows->writer->all ? range.count : MIN(range.count, MAX_NAMES);
    for (size_t i = 0; i < shown; i++) {
        buf_str(&rows->text, i ? ", " : "");
        names_process(&rows->text, sorted[i], false);
    }
    if (shown < range.count)
        buf_printf(&rows->text, " and %s more (--all shows them)", AS_COUNT(range.count - shown));
    free(sorted);
}

/* Removes and returns the leading processes that have the same libraries, or the same variables. */
static struct process_range take_equal(struct process_range *rest, bool by_libraries)
{
    struct process_range equal = {rest->items, 0};
    for (const struct process *first = rest->items[0]; equal.count < rest->count; equal.count++) {
        const struct process *next = rest->items[equal.count];
        if (by_libraries ? facts_compare(first->libraries, next->libraries)
                         : facts_compare(first->variables, next->variables))
            break;
    }
    rest->items += equal.count;
    rest->count -= equal.count;
    return equal;
}

static void add_libraries(struct row_builder *rows, const struct facts *libraries)
{
    for (size_t i = 0; libraries && i < libraries->count; i++) {
        const struct fact *library = &libraries->items[i];
        if (library->value)
            text_safe(&rows->text, library->value);
        else
            buf_str(&rows->text, library->build_id ? "version unknown, build ID " : "version unknown");
        text_safe(&rows->text, library->build_id ? library->build_id : "");
        end_row(rows, library->name);
    }
    if (info_list_problem(libraries))
        add_unknown(&rows->text, info_list_problem(libraries));
    else if (libraries && !libraries->count)
        buf_str(&rows->text, "none that kfdprof knows");
    if (rows->text.size)
        end_row(rows, "libraries");
}

static bool has_variable(const struct facts *variables, const struct fact *variable)
{
    const struct fact *found = facts_find(variables, variable->kind, variable->gpu_id, variable->name);
    return found && fact_compare(found, variable) == 0;
}

/* Returns the variables that have one value in all these processes. */
static struct facts *common_variables(struct process_range range)
{
    struct facts *common = facts_new(NULL);
    const struct facts *first = range.items[0]->variables;
    for (size_t i = 0; first && i < first->count; i++) {
        bool is_common = true;
        for (size_t j = 1; is_common && j < range.count; j++)
            is_common = has_variable(range.items[j]->variables, &first->items[i]);
        if (is_common)
            facts_add(common, first->items[i]);
    }
    return common;
}

/* Appends what these variables have besides the common ones. */
static void add_other_variables(struct buf *out, const struct facts *variables, const struct facts *common)
{
    const size_t start = out->size;
    for (size_t i = 0; variables && i < variables->count; i++) {
        if (!has_variable(common, &variables->items[i])) {
            buf_str(out, out->size > start ? " " : "");
            add_pair(out, &variables->items[i]);
        }
    }
    if (info_list_problem(variables)) {
        buf_str(out, out->size > start ? "; others " : common->count ? "others " : "");
        add_unknown(out, info_list_problem(variables));
    } else if (out->size == start && !common->count) {
        buf_str(out, "none that kfdprof reads");
    }
}

/* Returns true, after a row that says so, if the rest must be left out. */
static bool stops_at(struct row_builder *rows, size_t index, struct process_range rest, const char *label)
{
    if (index < MAX_GROUPS || rows->writer->all)
        return false;
    buf_printf(&rows->text, "%s with other %s; --all shows them", AS_COUNTED(rest.count, "more process"),
               label ? "variables" : "libraries");
    if (label)
        end_row(rows, label);
    else
        end_part(rows);
    return true;
}

static void add_variables(struct row_builder *rows, struct process_range range)
{
    struct facts *common = common_variables(range);
    const char *label = "variables";
    for (size_t i = 0; i < common->count; i++, label = "") {
        add_pair(&rows->text, &common->items[i]);
        end_row(rows, label);
    }
    struct process_range rest = range;
    for (size_t i = 0; rest.count && !stops_at(rows, i, rest, label); i++) {
        const struct process_range equal = take_equal(&rest, false);
        add_other_variables(&rows->text, equal.items[0]->variables, common);
        if (!rows->text.size)
            continue;
        if (equal.count < range.count) {
            buf_str(&rows->text, ", in ");
            add_names(rows, equal);
        }
        end_row(rows, label);
        label = "";
    }
    facts_release(common);
}

static void add_processes(struct row_builder *rows, const struct inventory_host *host)
{
    struct process_range rest = {host->processes, host->process_count};
    for (size_t i = 0; rest.count && !stops_at(rows, i, rest, NULL); i++) {
        const struct process_range equal = take_equal(&rest, true);
        if (equal.count > 1)
            buf_printf(&rows->text, "%s: ", AS_COUNTED(equal.count, "process"));
        add_names(rows, equal);
        end_part(rows);
        if (host->source->features & CAPTURES_FACTS) {
            add_libraries(rows, equal.items[0]->libraries);
            add_variables(rows, equal);
        }
    }
    if (host->left_out)
        buf_printf(&rows->text, "%s past --max-processes", AS_COUNTED(host->left_out, "more process"));
    else if (!host->process_count)
        buf_str(&rows->text, "No selected process uses /dev/kfd.");
    if (rows->text.size)
        end_part(rows);
}

void info_rows(const struct inventory *inventory, const struct info_writer *writer)
{
    struct row_builder rows = {.writer = writer};
    for (size_t i = 0; i < inventory->host_count; i++) {
        const struct inventory_host *host = &inventory->hosts[i];
        buf_str(&rows.text, "Host ");
        text_safe(&rows.text, host->source->host);
        buf_printf(&rows.text, ", at %s", AS_DATE(wall_clock_date_ns(host->source, host->source->start_ns)));
        writer->host(writer->self, buf_text(&rows.text));
        rows.text.size = 0;
        add_machine(&rows, inventory, host);
        add_processes(&rows, host);
    }
    buf_free(&rows.text);
}
