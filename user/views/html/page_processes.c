/* The table of processes, and the data of the picture that compares them. */
#include "abi/abi.h"
#include "analysis/sentences/exit_text.h"
#include "base/json.h"
#include "base/mem.h"
#include "base/text.h"
#include "format/names.h"
#include "format/report/report_tables.h"
#include "views/html/html.h"
#include "views/html/page.h"

enum {
    MAX_COLOURED_IOCTLS = 5,
};

/* `job 4711, queues still stopped by an eviction`. */
static void add_remarks(struct buf *out, const struct report *report, const struct summary *group)
{
    const size_t start = out->size;
    if (report->by & BY_PROCESS)
        names_labels(out, "", group->process);
    else if (group->process->pid)
        buf_str(out, AS_COUNTED(group->process_count, "process"));
    if (group->still_evicted)
        buf_printf(out, "%squeues still stopped by an eviction", out->size > start ? ", " : "");
    html_escape(out, start);
}

static bool has_exit(const struct summary *group)
{
    return group->process_count == 1 && group->exit.is_known;
}

static void add_only_group(struct buf *out, const struct report *report)
{
    const struct summary *group = report->groups[0];
    buf_str(out, "<p class=\"only\"");
    html_item(out, report, (struct item){.anchor = {"processes", 0, 0}});
    buf_str(out, "><b>");
    html_group_name(out, report, 0);
    buf_str(out, "</b> ");
    if (has_exit(group))
        exit_phrase(out, &group->exit);
    buf_str(out, " <span class=\"dim\">");
    add_remarks(out, report, group);
    buf_str(out, "</span></p>\n");
}

/* It includes the application's waits in progress. */
static uint64_t waiting_ns(const struct summary *group)
{
    uint64_t ns = summary_totals(group).wait_ns;
    for (size_t i = 0; i < group->at_end.count; i++) {
        const struct record *call = group->at_end.items[i];
        if ((abi_plan(CMD_NR(call->call.snapshot.cmd))->flags & PLAN_WAIT) &&
            role_of_call(call) != ROLE_RUNTIME)
            ns += call->duration_ns;
    }
    return ns;
}

static void add_process(struct buf *out, const struct report *report, size_t index, bool with_remarks)
{
    const struct summary *group = report->groups[index];
    struct buf scratch = {0};
    struct row row = process_row(group, "", &scratch);
    row_cell(&row, "wait_ns")->number = waiting_ns(group);
    if (has_exit(group) && !process_exit_failed(&group->exit))
        row_cell(&row, "exit")->display = "code 0";
    html_row(out, report, (struct item){.anchor = {"processes", index, 0}});
    if (group->first_problem)
        buf_printf(out, " <a class=\"tag bad\" href=\"#finding-%zu\">%s</a>", group->first_problem - 1,
                   html_severity(report, index));
    html_cells(out, row.cells + 1);
    buf_str(out, with_remarks ? "<td class=\"remarks dim\">" : "");
    add_remarks(out, report, group);
    buf_free(&scratch);
}

void page_processes(struct buf *out, const struct report *report)
{
    if (report->group_count == 1) {
        add_only_group(out, report);
        return;
    }
    const struct list list = {.id = "processes",
                              .heading = report->by == BY_PROCESS ? "Processes" : "Groups"};
    const size_t start = out->size;
    struct buf scratch = {0};
    for (size_t i = 0; i < report->group_count && !scratch.size; i++)
        add_remarks(&scratch, report, report->groups[i]);
    const bool has_remarks = scratch.size;
    const struct row titles = process_row(&(struct summary){0}, "", &scratch);
    html_table_of(out, &list, "", &titles, has_remarks ? "details" : "");
    for (size_t i = 0; i < report->group_count; i++)
        add_process(out, report, i, has_remarks);
    html_table_end(out, &list, start);
    buf_free(&scratch);
}

/* The time in the driver by ioctl number, without waits. */
struct work {
    uint64_t ns[PLAN_NUMBERS];
};

/* A call in progress counts too, or a stuck rank would look idle. */
static struct work work_of(const struct summary *group)
{
    struct work work = {0};
    for (size_t i = 0; i < group->ioctl_count; i++) {
        if (!(group->ioctls[i].plan_flags & PLAN_WAIT))
            work.ns[group->ioctls[i].nr] = group->ioctls[i].latency.total_ns;
    }
    for (size_t i = 0; i < group->at_end.count; i++) {
        const uint32_t nr = CMD_NR(group->at_end.items[i]->call.snapshot.cmd);
        if (!(abi_plan(nr)->flags & PLAN_WAIT))
            work.ns[nr] += group->at_end.items[i]->duration_ns;
    }
    return work;
}

struct coloured_ioctls {
    uint32_t numbers[MAX_COLOURED_IOCTLS];
    size_t count;
};

/* They are chosen by the max over the groups. A sum would hide one slow rank among many. */
static struct coloured_ioctls choose_ioctls(const struct report *report, const struct compared_set *set)
{
    struct work max = {0};
    for (size_t i = 0; i < set->count; i++) {
        const struct work work = work_of(report->groups[set->groups[i]]);
        for (uint32_t nr = 0; nr < PLAN_NUMBERS; nr++)
            max.ns[nr] = MAX(max.ns[nr], work.ns[nr]);
    }
    struct coloured_ioctls chosen = {0};
    while (chosen.count < MAX_COLOURED_IOCTLS) {
        uint32_t largest = 0;
        for (uint32_t nr = 1; nr < PLAN_NUMBERS; nr++)
            largest = max.ns[nr] > max.ns[largest] ? nr : largest;
        if (!max.ns[largest])
            break;
        max.ns[largest] = 0;
        chosen.numbers[chosen.count++] = largest;
    }
    return chosen;
}

/* The last item of work_ns is the sum of the ioctls that have no colour. */
static void add_bar(struct buf *out, const struct summary *group, const struct coloured_ioctls *ioctls)
{
    struct work work = work_of(group);
    json_array(out, "work_ns");
    for (size_t i = 0; i < ioctls->count; i++) {
        json_uint(out, NULL, work.ns[ioctls->numbers[i]]);
        work.ns[ioctls->numbers[i]] = 0;
    }
    uint64_t rest_ns = 0;
    for (uint32_t nr = 0; nr < PLAN_NUMBERS; nr++)
        rest_ns += work.ns[nr];
    json_uint(out, NULL, rest_ns);
    json_array_end(out);
    json_uint(out, "wait_ns", waiting_ns(group));
}

static void add_set(struct buf *out, const struct report *report, const struct compared_set *set)
{
    const struct coloured_ioctls ioctls = choose_ioctls(report, set);
    json_object(out, NULL);
    json_array(out, "ioctls");
    for (size_t i = 0; i < ioctls.count; i++)
        json_text(out, NULL, abi_short_name(ioctls.numbers[i]));
    json_array_end(out);
    json_array(out, "bars");
    for (size_t i = 0; i < set->count; i++) {
        const struct summary *group = report->groups[set->groups[i]];
        json_object(out, NULL);
        json_uint(out, "group", set->groups[i]);
        json_text(out, "rank", set->are_ranks ? group->process->labels[LABEL_RANK] : NULL);
        json_text(out, "severity", html_severity(report, set->groups[i]));
        add_bar(out, group, &ioctls);
        json_object_end(out);
    }
    json_array_end(out);
    json_object_end(out);
}

static void add_set_name(struct buf *out, const struct report *report, const struct compared_set *set)
{
    const struct process *process = report->groups[set->groups[0]]->process;
    if (!set->are_ranks) {
        buf_printf(out, "%s", AS_COUNTED(set->count, report->by == BY_PROCESS ? "other process" : "group"));
        return;
    }
    const size_t start = out->size;
    buf_printf(out, "%s of ", AS_COUNTED(set->count, "rank"));
    text_safe(out, process_name(process));
    names_labels(out, ", ", process);
    html_escape(out, start);
}

void page_comparison(struct buf *out, const struct report *report, const struct comparison *comparison)
{
    if (!comparison->count)
        return;
    buf_printf(out, "<section id=\"compare\"><h2>%s compared</h2>\n<label%s>Compare <select id=\"set\">",
               comparison->sets[0].are_ranks ? "Ranks"
               : report->by == BY_PROCESS    ? "Processes"
                                             : "Groups",
               comparison->count > 1 ? "" : " hidden");
    for (size_t i = 0; i < comparison->count; i++) {
        buf_str(out, "<option>");
        add_set_name(out, report, &comparison->sets[i]);
    }
    /* The JSON has only numbers and kfdprof's own words, so it cannot contain `</script>`. */
    buf_str(out,
            "</select></label>\n<p id=\"legend\"></p><svg id=\"bars\" role=\"img\" "
            "aria-label=\"Time in the driver by ioctl, and time waiting for the GPU\"></svg>\n"
            "<p class=\"dim\">The times include calls in progress, and leave out the runtime's listeners. "
            "<span id=\"two-scales\">The two sides have different scales.</span></p>"
            "<noscript><p>The picture needs JavaScript.</p></noscript>\n"
            "<script type=\"application/json\" id=\"compare-data\">\n[");
    for (size_t i = 0; i < comparison->count; i++)
        add_set(out, report, &comparison->sets[i]);
    buf_str(out, "]\n</script></section>\n");
}
