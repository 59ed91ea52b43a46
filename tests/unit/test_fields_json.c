/* The JSON of calls and of the list of ioctls, as another parser reads it. */
#include "test_fields.h"

#include <jansson.h>

#include "abi/abi.h"
#include "format/fields/fields.h"
#include "views/list/list_writers.h"

/* `expected` has single quotes for double ones. */
static void check(struct snapshot call, enum fields_style style, const char *expected)
{
    struct gpu gpus[] = {{0x697d, "gfx942", "0000:c2:00.0", false, 0, 0}};
    struct buf text = {0};
    buf_char(&text, '{');
    fields_json(&text, &call, &(struct capture_info){.gpus = gpus, .gpu_count = 1}, style);
    buf_char(&text, '}');
    char *wanted_text = mem_string(expected);
    for (char *at = wanted_text; (at = strchr(at, '\''));)
        *at = '"';
    json_t *got = json_loads(buf_text(&text), JSON_REJECT_DUPLICATES, NULL);
    json_t *wanted = json_loads(wanted_text, 0, NULL);
    if (!got || !wanted || !json_equal(got, wanted))
        fail_msg("got %s", buf_text(&text));
    json_decref(got);
    json_decref(wanted);
    free(wanted_text);
    buf_free(&text);
}

static void real_allocation(void **state)
{
    (void)state;
    const struct alloc_args in = {0x7f8c80800000, 0x200000, 0xdead, 0x7f8c80800000, 0x697d, 0xd6000104};
    const struct alloc_args out = {0x7f8c80800000, 0x200000, 0x697d00000002, 0x18f5c4000, 0x697d, 0xd6000104};
#define REST                                                                                                 \
    "'mmap_offset':'0x7f8c80800000'},'out':{'handle':'0x697d00000002','mmap_offset':'0x18f5c4000'},"         \
    "'gpus':[{'gpu_id':27005,'name':'gfx942','pci':'0000:c2:00.0'}]}"
    check(KFD_CALL(0x16, 0, in, out), FIELDS_DECODED,
          "{'in':{'va_addr':'0x7f8c80800000','size':2097152,'gpu_id':27005,'flags':['USERPTR','WRITABLE',"
          "'EXECUTABLE','NO_SUBSTITUTE','COHERENT','UNCACHED','0x100']," REST);
    check(KFD_CALL(0x16, 0, in, out), FIELDS_RAW,
          "{'in':{'va_addr':'0x7f8c80800000','size':'0x200000','gpu_id':'0x697d','flags':'0xd6000104'," REST);
}

static void an_input_that_changed_is_on_both_sides(void **state)
{
    (void)state;
    const uint32_t in[] = {1, 0};
    const uint32_t out[] = {2, 0};
    check(KFD_CALL(0x03, 0, in, in), FIELDS_DECODED, "{'in':{'queue_id':1},'out':{}}");
    check(KFD_CALL(0x03, 0, in, in), FIELDS_RAW, "{'in':{'queue_id':'0x1','pad':'0x0'},'out':{}}");
    check(KFD_CALL(0x03, 0, in, out), FIELDS_DECODED, "{'in':{'queue_id':1},'out':{'queue_id':2}}");
}

static void each_side_of_an_array_says_what_it_lacks(void **state)
{
    (void)state;
    const struct wait_args args = {0x5000, 900, 0, 0, 0};
    const struct event_data tail = {.words = {0, 0, 1, 7}, .id = 0x40000002};
    struct snapshot call = KFD_CALL(0x0c, 0, args, args);
    struct buf chunks = {0};
    add_events(&call, &chunks, CHUNK_IN | CHUNK_UNREADABLE, 0, 0, 900, NULL);
    add_events(&call, &chunks, CHUNK_UNSEARCHED, 0, 1, 900, &(struct event_data){.id = 0x40000000});
    add_events(&call, &chunks, 0, 800, 1, 900, &tail);
    check(
        call, FIELDS_DECODED,
        "{'in':{'events_ptr':'0x5000','num_events':900,'wait_for_all':0,'timeout':0,'events':null},"
        "'out':{'timeout':0,'wait_result':'COMPLETE','events_missing':898,'events_unsearched':true,'events':["
        "{'event_id':1073741824,'kfd_event_data_ext':'0x0'},{'index':800,'event_id':1073741826,"
        "'kfd_event_data_ext':'0x0','hw_exception_data':{'reset_type':'WHOLE_GPU_RESET','reset_cause':'GPU_"
        "HANG',"
        "'memory_lost':1,'gpu_id':7}}]}}");

    call.flags = SNAPSHOT_PENDING;
    call.out_size = call.chunks_size = 0;
    check(call, FIELDS_DECODED,
          "{'in':{'events_ptr':'0x5000','num_events':900,'wait_for_all':0,'timeout':0,'events':[],"
          "'events_missing':900},'out':null}");
    buf_free(&chunks);
}

static void inputs_that_were_unreadable_at_entry_come_from_the_exit(void **state)
{
    (void)state;
    const struct map_args args = {2, 0x5000, 1, 1};
    const uint32_t id = 9;
    struct snapshot call = KFD_CALL(0x18, 0, args, args);
    struct buf chunks = {0};
    call.flags = SNAPSHOT_IN_UNREADABLE;
    call.in_size = 0;
    add_chunk(&call, &chunks, (struct array_chunk){8, CHUNK_IN, 4, 0, 1, 4, 0}, &id);
    check(call, FIELDS_DECODED,
          "{'in':null,'arg':'0x7ffc0000','out':{'handle':'0x2','device_ids_array_ptr':'0x5000','n_devices':1,"
          "'n_success':1,'device_ids':[9]}}");
    buf_free(&chunks);
}

static void odd_commands(void **state)
{
    (void)state;
    const uint32_t words[] = {5, 0, 1};
    check(CALL(0x400c5a09, 0, words, words), FIELDS_DECODED,
          "{'in':{'event_id':5,'extra':'01000000'},'out':{'extra':'01000000'},'size':12,'known_size':8,'type_"
          "byte':90}");
    check(CALL(0x40104b9f, -25, words[0], words[0]), FIELDS_DECODED,
          "{'in':{'bytes':'05000000'},'out':{'bytes':'05000000'},'direction':'WRITE','size':16,'missing_"
          "bytes':12}");
}

static void the_list_describes_the_selected_ioctls(void **state)
{
    (void)state;
    bool selected[PLAN_NUMBERS];
    struct buf text = {0};
    memset(selected, true, sizeof(selected));
    selected[1] = false;
    list_json(&text, selected);
    json_t *list = json_loads(buf_text(&text), JSON_REJECT_DUPLICATES, NULL);
    const json_t *ioctls = json_object_get(list, "ioctls");
    assert_int_equal(json_array_size(ioctls), 0x28 + 8 - 1);
    const json_t *create_queue = json_array_get(ioctls, 0);
    const json_t *field = json_array_get(json_object_get(create_queue, "fields"), 3);
    assert_string_equal(json_string_value(json_object_get(create_queue, "ioctl")), "AMDKFD_IOC_CREATE_QUEUE");
    assert_string_equal(json_string_value(json_object_get(field, "name")), "doorbell_offset");
    assert_string_equal(json_string_value(json_object_get(field, "direction")), "out");
    assert_int_equal(json_integer_value(json_object_get(field, "offset")), 24);
    assert_non_null(json_object_get(json_object_get(create_queue, "errors"), "ENOTSUPP"));
    json_decref(list);
    buf_free(&text);
}

static void the_list_reads_as_text(void **state)
{
    (void)state;
    struct buf text = {0};
    list_ioctls(&text);
    for (uint32_t nr = 0; nr < PLAN_NUMBERS; nr++)
        assert_int_equal(strstr(buf_text(&text), abi_name(nr)) != NULL, abi_is_known(nr));
    text.size = 0;
    for (uint32_t nr = 0; nr < PLAN_NUMBERS; nr++)
        list_ioctl(&text, nr);
    assert_non_null(strstr(buf_text(&text),
                           "\n      16     8  handle                               out    memory handle\n"));
    assert_non_null(strstr(buf_text(&text), " VRAM=0x1 GTT=0x2 "));
    assert_non_null(
        strstr(buf_text(&text), "  ENOSPC\n      The process has used all its signal event slots"));
    buf_free(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(real_allocation),
        cmocka_unit_test(an_input_that_changed_is_on_both_sides),
        cmocka_unit_test(each_side_of_an_array_says_what_it_lacks),
        cmocka_unit_test(inputs_that_were_unreadable_at_entry_come_from_the_exit),
        cmocka_unit_test(odd_commands),
        cmocka_unit_test(the_list_describes_the_selected_ioctls),
        cmocka_unit_test(the_list_reads_as_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
