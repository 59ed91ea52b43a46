/* Arrays that are longer than what is kept, and odd calls that need the stand-in's scripted replies. */
#include "wait.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

enum {
    MOST_EVENTS = 10000
};

static struct event_data many_events[MOST_EVENTS];

void append_events(char **json, const struct event_data *events, uint32_t total, uint32_t kept,
                   const char *tail)
{
    kept = total < kept ? total : kept;
    append(json, "'events':[");
    for (uint32_t i = 0; i < kept; i++)
        append(json,
               "%s{'event_id':%u,'kfd_event_data_ext':'0x0','signal_event_data':{'last_event_age':%" PRIu64
               "}}",
               i ? "," : "", events[i].id, events[i].age);
    append(json, "%s]", tail ? tail : "");
    if (kept + !!tail < total)
        append(json, ",'events_missing':%u", total - kept - !!tail);
}

/* Event 0 fires and gets a new age, and the one at `faulted` gets a memory exception. */
static void long_wait(const char *label, uint32_t total, uint32_t faulted, bool is_found, const char *notes)
{
    for (uint32_t i = 0; i < MOST_EVENTS; i++)
        many_events[i] = (struct event_data){.age = 1000 + i, .id = i == faulted ? 0x40000000 : i + 1};
    struct wait_args args = {.events = (uintptr_t)many_events, .count = total, .timeout = 5, .result = 1};
    const struct {
        uint32_t causes[4];
        uint64_t va;
        uint32_t gpu_id, error_type;
    } exception = {{0, 1, 0, 0}, 0x7e0000000100, 77, 0};
    char *patches = NULL;
    char *tail = NULL;
    char *in = NULL;
    char *out = NULL;
    append(&patches, "20=00000000 *0=e903 *0+%zu=", faulted * sizeof(*many_events));
    append_bytes(&patches, &exception, sizeof(exception));
    /* An element states its index only where its place in the list does not. */
    append(&tail, ",{");
    if (faulted != EVENTS_AT_EXIT)
        append(&tail, "'index':%u,", faulted);
    append(&tail,
           "'event_id':1073741824,'kfd_event_data_ext':'0x0','memory_exception_data':{'failure':"
           "{'NotPresent':0,'ReadOnly':1,'NoExecute':0,'imprecise':0},'va':'0x7e0000000100','gpu_id':77,"
           "'ErrorType':'NO_RAS'}}");
    append_events(&in, many_events, total, EVENTS_AT_ENTRY, NULL);
    reply(NR_WAIT_EVENTS, 0, patches);
    const int ret = issue(command(IOC_WR, NR_WAIT_EVENTS, sizeof(args)), &args);
    append_events(&out, many_events, total, EVENTS_AT_EXIT, is_found ? tail : NULL);
    expect(label, "WAIT_EVENTS", ret,
           "'in':{'events_ptr':'%p','num_events':%u,'wait_for_all':0,'timeout':5,%s},"
           "'out':{'timeout':5,'wait_result':'COMPLETE',%s%s}",
           (void *)many_events, total, in, out, notes);
    free(patches);
    free(tail);
    free(in);
    free(out);
}

static void map_of(const char *label, uint32_t total)
{
    enum {
        KEPT = 2048
    };
    static uint32_t ids[KEPT + 1];
    struct {
        uint64_t handle, ids;
        uint32_t count, done;
    } args = {1, (uintptr_t)ids, total, 0};
    char *list = NULL;
    for (uint32_t i = 0; i < KEPT; i++) {
        ids[i] = i + 1;
        append(&list, "%s%u", i ? "," : "", ids[i]);
    }
    reply(0x18, -ENOMEM, NULL);
    expect(label, "MAP_MEMORY_TO_GPU", issue(command(IOC_WR, 0x18, sizeof(args)), &args),
           "'in':{'handle':'0x1','device_ids_array_ptr':'%p','n_devices':%u,'n_success':0,'device_ids':[%s],"
           "'device_ids_missing':%u},'out':{'n_success':0}",
           (void *)ids, total, list, total - KEPT);
    free(list);
}

void long_arrays(void)
{
    long_wait("tail", EVENTS_AT_EXIT + 1, EVENTS_AT_EXIT, true, "");
    long_wait("tail", 1000, 700, true, "");
    long_wait("tail", 4097, 4096, true, "");
    long_wait("past the search", MOST_EVENTS, MOST_EVENTS - 1, false, ",'events_unsearched':true");
    map_of("cut", 2049);
}

void scripted_odd_calls(void)
{
    long_wait("huge count", UINT32_MAX, 300, true, ",'events_unsearched':true");
    map_of("huge count", UINT32_MAX);

    uint32_t version[2] = {0};
    reply(0x01, 3, "0=0100000063000000");
    expect("positive result", "GET_VERSION", issue(command(IOC_R, 0x01, 8), version),
           "'errno':null,'in':{},'out':{'major_version':1,'minor_version':99}");
}
