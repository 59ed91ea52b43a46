#include "analysis/findings/peers.h"

#include "abi/abi.h"
#include "base/mem.h"
#include "base/text.h"

/* A process with no rank needs MIN_CALLS calls of an ioctl to be a peer. A peer is slow if it took MIN_RATIO
 * times the usual time. That is a warning if it cost WARNING_NS and a tenth of its life. */
#define MIN_CALLS 10
#define MIN_RATIO 3
#define NOTE_NS (10 * MILLISECOND)
#define WARNING_NS SECOND

struct ioctl_time {
    uint32_t nr;
    uint64_t calls;
    uint64_t total_ns;
    uint64_t bytes;
};

struct peer {
    struct process *process;
    uint64_t lived_ns;
    /* Runs of one script can have the same launch id. This counts the earlier processes with the same rank.
     */
    size_t repeat;
    struct ioctl_time *ioctls; /* without waits: the peers of a slow process wait longest */
    size_t ioctl_count;
};

/* One ioctl of one peer, or of all the peers on a host. */
struct sample {
    const struct peer *peer;
    struct ioctl_time time;
    uint64_t lived_ns;
    uint64_t usual_ns; /* what `time.total_ns` would be at the median */
    size_t host_size;  /* the number of peers in a host's sample, and otherwise 0 */
    size_t peer_count;
};

struct samples {
    struct sample *items;
    size_t count;
};

static bool is_rank(const struct peer *peer)
{
    return peer->process->labels[LABEL_RANK];
}

void peers_add(struct peers *peers, const struct evidence *evidence, bool is_merged)
{
    const struct summary *summary = evidence->summary;
    struct process *process = evidence->tracked->process;
    if (process->labels[LABEL_RANK] ? evidence->tracked->is_rank_child : !is_merged)
        return;
    struct peer *peer = MEM_PUSH(peers->items, peers->count);
    *peer = (struct peer){.process = process_hold(process), .lived_ns = MAX(evidence->lived_ns, 1)};
    for (size_t i = 0; i < summary->ioctl_count; i++) {
        const struct ioctl_stats *stats = &summary->ioctls[i];
        if (!(stats->plan_flags & PLAN_WAIT))
            *MEM_PUSH(peer->ioctls, peer->ioctl_count) =
                (struct ioctl_time){stats->nr, stats->latency.count, stats->latency.total_ns, stats->bytes};
    }
}

static const char *name_of(const struct peer *peer)
{
    return process_name(peer->process);
}

static int compare_groups(const struct peer *a, const struct peer *b)
{
    const int order = process_compare_launches(a->process, b->process);
    return order ? order : strcmp(name_of(a), name_of(b));
}

static int compare_ranks(const struct peer *a, const struct peer *b)
{
    const int order = compare_groups(a, b);
    return order ? order : process_compare_label(a->process, b->process, LABEL_RANK);
}

static int compare_starts(const void *left, const void *right)
{
    const struct process *a = ((const struct peer *)left)->process;
    const struct process *b = ((const struct peer *)right)->process;
    int order = compare_ranks(left, right);
    order = order ? order
                  : ORDER(capture_unix_ns(a->source, a->start_ns), capture_unix_ns(b->source, b->start_ns));
    return order ? order : process_compare(a, b);
}

static int compare_runs(const struct peer *a, const struct peer *b)
{
    const int order = compare_groups(a, b);
    return order ? order : ORDER(a->repeat, b->repeat);
}

static int compare_peers(const void *left, const void *right)
{
    const int order = compare_runs(left, right);
    return order
               ? order
               : process_compare(((const struct peer *)left)->process, ((const struct peer *)right)->process);
}

/* Puts the peers of each run together, in the order of their hosts. */
static void sort_into_runs(struct peers *peers)
{
    mem_sort(peers->items, peers->count, sizeof(*peers->items), compare_starts);
    for (size_t i = 1; i < peers->count; i++) {
        if (is_rank(&peers->items[i]) && !compare_ranks(&peers->items[i - 1], &peers->items[i]))
            peers->items[i].repeat = peers->items[i - 1].repeat + 1;
    }
    mem_sort(peers->items, peers->count, sizeof(*peers->items), compare_peers);
}

static struct ioctl_time time_of(const struct peer *peer, uint32_t nr)
{
    for (size_t i = 0; i < peer->ioctl_count; i++) {
        if (peer->ioctls[i].nr == nr)
            return peer->ioctls[i];
    }
    return (struct ioctl_time){.nr = nr};
}

static int compare_doubles(const void *left, const void *right)
{
    return ORDER(*(const double *)left, *(const double *)right);
}

/* The median of each sample's total time, divided by what `per` returns. Of two in the middle it takes the
 * lower. */
static double median_of(const struct samples *samples, double (*per)(const struct sample *))
{
    double *values = mem_alloc(samples->count, sizeof(*values));
    for (size_t i = 0; i < samples->count; i++)
        values[i] = (double)samples->items[i].time.total_ns / per(&samples->items[i]);
    mem_sort(values, samples->count, sizeof(*values), compare_doubles);
    const double median = values[(samples->count - 1) / 2];
    free(values);
    return median;
}

static double per_run(const struct sample *sample)
{
    (void)sample;
    return 1;
}

static double per_call(const struct sample *sample)
{
    return (double)sample->time.calls;
}

static double per_lifetime(const struct sample *sample)
{
    return (double)sample->lived_ns;
}

/* Ranks do the same work, so their totals compare, unless one was traced for longer. Of other processes only
 * the time for one call does. */
static void set_usual_times(struct samples *samples)
{
    double (*const per)(const struct sample *) = is_rank(samples->items[0].peer) ? per_lifetime : per_call;
    const double rate = median_of(samples, per);
    const double min_ns = per == per_lifetime ? median_of(samples, per_run) : 0;
    for (size_t i = 0; i < samples->count; i++) {
        struct sample *sample = &samples->items[i];
        sample->usual_ns = (uint64_t)MIN(MAX(rate * per(sample), min_ns), 0x1p62);
        sample->peer_count = samples->count;
    }
}

static uint64_t excess_ns(const struct sample *sample)
{
    return sample->time.total_ns - MIN(sample->usual_ns, sample->time.total_ns);
}

static bool is_slow(const struct sample *sample)
{
    return sample->time.total_ns / MIN_RATIO >= sample->usual_ns && excess_ns(sample) >= NOTE_NS;
}

static bool is_serious(const struct sample *sample)
{
    return excess_ns(sample) >= MAX(WARNING_NS, sample->lived_ns / 10);
}

static bool same_host(const struct peer *a, const struct peer *b)
{
    return strcmp(a->process->source->host, b->process->source->host) == 0;
}

/* `samples` are in the order of their hosts. A host is slow if all of its peers are. */
static void add_outliers(struct samples *outliers, const struct samples *samples)
{
    for (size_t first = 0, end = 0; first < samples->count; first = end) {
        struct sample host = {.peer = samples->items[first].peer,
                              .time.nr = samples->items[first].time.nr,
                              .peer_count = samples->count};
        bool all_slow = true;
        for (; end < samples->count && same_host(host.peer, samples->items[end].peer); end++) {
            const struct sample *sample = &samples->items[end];
            all_slow &= is_slow(sample);
            host.time.calls += sample->time.calls;
            host.time.total_ns += sample->time.total_ns;
            host.time.bytes += sample->time.bytes;
            host.lived_ns += sample->lived_ns;
            host.usual_ns += sample->usual_ns;
            host.host_size++;
        }
        if (all_slow)
            *MEM_PUSH(outliers->items, outliers->count) = host;
        for (size_t i = first; !all_slow && i < end; i++) {
            if (is_slow(&samples->items[i]))
                *MEM_PUSH(outliers->items, outliers->count) = samples->items[i];
        }
    }
}

static void compare_group(struct samples *outliers, const struct peer *peers, size_t count)
{
    struct ioctl_set called = {0};
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < peers[i].ioctl_count; j++)
            ioctl_set_add(&called, peers[i].ioctls[j].nr);
    }
    for (uint32_t nr = 0; nr < PLAN_NUMBERS; nr++) {
        struct samples samples = {0};
        for (size_t i = 0; i < count && ioctl_set_has(&called, nr); i++) {
            const struct ioctl_time time = time_of(&peers[i], nr);
            if (is_rank(&peers[i]) || time.calls >= MIN_CALLS)
                *MEM_PUSH(samples.items, samples.count) =
                    (struct sample){.peer = &peers[i], .time = time, .lived_ns = peers[i].lived_ns};
        }
        if (samples.count > 1) {
            set_usual_times(&samples);
            add_outliers(outliers, &samples);
        }
        free(samples.items);
    }
}

static int compare_outliers(const void *left, const void *right)
{
    const struct sample *a = left;
    const struct sample *b = right;
    if (excess_ns(a) != excess_ns(b))
        return ORDER(excess_ns(b), excess_ns(a));
    const int order = process_compare(a->peer->process, b->peer->process);
    return order ? order : ORDER(a->time.nr, b->time.nr);
}

static bool same_host_or_process(const struct sample *a, const struct sample *b)
{
    if (a->host_size && b->host_size)
        return same_host(a->peer, b->peer);
    return !a->host_size && !b->host_size && !process_compare(a->peer->process, b->peer->process);
}

/* Moves the worst outlier of each host or process to the front, and returns their number. It stops at
 * PEERS_MAX_FINDINGS + 1, so that the caller can tell that there are more. */
static size_t keep_worst(struct samples *outliers, bool with_notes)
{
    size_t kept = 0;
    mem_sort(outliers->items, outliers->count, sizeof(*outliers->items), compare_outliers);
    for (size_t i = 0; i < outliers->count && kept <= PEERS_MAX_FINDINGS; i++) {
        size_t known = 0;
        while (known < kept && !same_host_or_process(&outliers->items[known], &outliers->items[i]))
            known++;
        if (known == kept && (with_notes || is_serious(&outliers->items[i])))
            outliers->items[kept++] = outliers->items[i];
    }
    return kept;
}

static void drop_slow_calls(const struct findings *findings, const struct sample *outlier)
{
    for (size_t i = 0; i < findings->count; i++) {
        struct finding *finding = &findings->items[i];
        const struct peer peer = {.process = finding->process};
        if (finding->rule == RULE_SLOW_CALL && finding->nr == outlier->time.nr)
            finding->is_dropped |=
                outlier->host_size ? same_host(&peer, outlier->peer) && !compare_groups(&peer, outlier->peer)
                                   : finding->process == outlier->peer->process;
    }
}

static void describe(struct finding *finding, const struct sample *outlier)
{
    const struct ioctl_time *time = &outlier->time;
    const char *noun = is_rank(outlier->peer) ? "rank" : "process";
    buf_printf(&finding->statement, "spent %s in %s, ", AS_TIME(time->total_ns), abi_short_name(time->nr));
    if (outlier->usual_ns)
        buf_printf(&finding->statement, "%s times the median",
                   AS_COUNT((time->total_ns + outlier->usual_ns / 2) / outlier->usual_ns));
    else
        buf_printf(&finding->statement, "against none in the median %s", noun);
    buf_printf(&finding->evidence, "%s made %s",
               outlier->host_size > 1 ? AS_COUNTED(outlier->host_size, noun) : "It",
               AS_COUNTED(time->calls, "call"));
    if (time->bytes)
        buf_printf(&finding->evidence, " for %s in all", AS_SIZE(time->bytes));
    buf_printf(&finding->evidence, ", averaging %s. That took %s longer than is usual among the %s %s ",
               AS_TIME(time->total_ns / MAX(time->calls, 1)), AS_TIME(excess_ns(outlier)),
               AS_COUNTED(outlier->peer_count, noun), is_rank(outlier->peer) ? "of" : "named");
    text_safe(&finding->evidence, name_of(outlier->peer));
    buf_str(&finding->evidence,
            finding->source->filters[0] ? ". Only what passes the filters was compared." : ".");
    buf_str(&finding->next_step,
            outlier->host_size ? "See whether its kernel, driver or load differs from the other hosts'. "
                               : "See whether its sizes, GPUs or NUMA node differ from its peers'. ");
    if (is_rank(outlier->peer))
        buf_printf(&finding->next_step, "`-e %s --all` shows every rank's calls.", abi_short_name(time->nr));
    else
        buf_str(&finding->next_step,
                "`kfdprof diff` of a peer's recording and this one's compares their calls.");
}

static struct finding *add_finding(struct findings *findings, const struct sample *outlier)
{
    struct process *process = outlier->peer->process;
    const bool is_one_rank = is_rank(outlier->peer) && outlier->host_size <= 1;
    if (is_serious(outlier))
        drop_slow_calls(findings, outlier);
    struct finding *finding = findings_add(findings, outlier->host_size ? RULE_SLOW_HOST : RULE_SLOW_PROCESS,
                                           is_serious(outlier) ? SEVERITY_WARNING : SEVERITY_NOTE,
                                           outlier->host_size && !is_one_rank ? NULL : process);
    finding->title = is_one_rank ? "Slow rank" : finding->title;
    finding->source = process->source;
    finding->nr = outlier->time.nr;
    finding->cost_ns = excess_ns(outlier);
    describe(finding, outlier);
    return finding;
}

void peers_find_outliers(struct peers *peers, struct findings *findings, bool is_merged)
{
    struct samples outliers = {0};
    sort_into_runs(peers);
    for (size_t first = 0, end = 0; first < peers->count; first = end) {
        while (end < peers->count && !compare_runs(&peers->items[first], &peers->items[end]))
            end++;
        compare_group(&outliers, peers->items + first, end - first);
    }
    /* Healthy ranks differ by milliseconds in most calls, so only a merge has notes. */
    const size_t kept = keep_worst(&outliers, is_merged);
    for (size_t i = 0; i < MIN(kept, PEERS_MAX_FINDINGS); i++) {
        struct finding *finding = add_finding(findings, &outliers.items[i]);
        if (i + 1 == PEERS_MAX_FINDINGS && kept > PEERS_MAX_FINDINGS)
            buf_str(&finding->evidence, " More hosts or processes are slow too, but cost less time.");
    }
    for (size_t i = 0; i < peers->count; i++) {
        process_release(peers->items[i].process);
        free(peers->items[i].ioctls);
    }
    free(outliers.items);
    free(peers->items);
    *peers = (struct peers){0};
}
