/* The finding on a refused render node, in the cases that the guest's tests do not have. */
#include "stream.h"

#include <errno.h>
#include <string.h>

static struct refusal denied(uint32_t mode, uint32_t group_id, bool lacks_group)
{
    return (struct refusal){REFUSED_OPEN,    128,  1,        EACCES, 1000,  "ada",
                            NODE_OF_PROCESS, mode, group_id, "",     false, lacks_group};
}

static void expect(struct refusal refusal, enum process_label label, const char *findings, const char *words)
{
    struct stream *stream = stream_new(BY_PROCESS, 100);
    process_set_label(stream->process, label, "77");
    stream_send(stream, (struct record){.type = RECORD_REFUSAL, .refusal = refusal});
    stream_expect(stream, findings, words);
}

static void a_container_gets_the_groups_number(void **state)
{
    (void)state;
    expect(denied(0660, 109, true), LABEL_CONTAINER, "warning gpu_access 100;", "--group-add 109.");
}

static void the_group_is_not_blamed_if_the_process_is_in_it(void **state)
{
    (void)state;
    expect(denied(0660, 109, false), LABEL_UNIT, "warning gpu_access 100;",
           "That allows access, so a security module");
}

static void nobody_is_told_to_join_roots_group(void **state)
{
    (void)state;
    expect(denied(0660, 0, true), LABEL_UNIT, "warning gpu_access 100;", "with a udev rule");
    expect(denied(0600, 109, true), LABEL_UNIT, "warning gpu_access 100;", "with a udev rule");
}

static void a_name_is_put_in_a_command_only_if_a_shell_takes_it_as_one_word(void **state)
{
    (void)state;
    struct refusal refusal = denied(0660, 109, true);
    strcpy(refusal.group, "render");
    expect(refusal, LABEL_UNIT, "warning gpu_access 100;", "`sudo usermod -aG render ada`");
    strcpy(refusal.user, "ada;reboot");
    expect(refusal, LABEL_UNIT, "warning gpu_access 100;", "Add the user to group 109,");
}

static void one_missing_gpu_of_two_is_a_note(void **state)
{
    (void)state;
    expect((struct refusal){.node = 129, .gpu_id = 2, .error = ENOENT}, LABEL_CONTAINER,
           "note gpu_access 100;", "1 of the 2 GPUs");
}

static void a_lack_of_descriptors_is_no_matter_of_permissions(void **state)
{
    (void)state;
    struct stream *stream = stream_new(BY_PROCESS, 100);
    stream_send(stream,
                (struct record){.type = RECORD_REFUSAL, .refusal = {.node = NODE_KFD, .error = EMFILE}});
    stream_send(stream, (struct record){.type = RECORD_OPEN, .open.ret = -EMFILE});
    stream_expect(stream, "error refused_open 100;", "`ulimit -n`");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_container_gets_the_groups_number),
        cmocka_unit_test(the_group_is_not_blamed_if_the_process_is_in_it),
        cmocka_unit_test(nobody_is_told_to_join_roots_group),
        cmocka_unit_test(a_name_is_put_in_a_command_only_if_a_shell_takes_it_as_one_word),
        cmocka_unit_test(one_missing_gpu_of_two_is_a_note),
        cmocka_unit_test(a_lack_of_descriptors_is_no_matter_of_permissions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
