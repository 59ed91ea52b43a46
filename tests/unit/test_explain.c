/* The names of errnos, and what they mean for each ioctl. */
#include "test_fields.h"

#include <ctype.h>
#include <errno.h>

#include "abi/abi.h"

static void check(const char *sentence, const char *words)
{
    if (!strstr(sentence, words))
        fail_msg("no '%s' in: %s", words, sentence);
}

static void names_are_libcs_and_the_kernels_own(void **state)
{
    (void)state;
    char spare[ABI_ERRNO_NAME_SIZE];
    for (int error = 1; error <= EHWPOISON; error++) {
        if (strerrorname_np(error))
            assert_string_equal(abi_errno_name((uint32_t)error, spare), strerrorname_np(error));
    }
    assert_string_equal(abi_errno_name(512, spare), "ERESTARTSYS");
    assert_string_equal(abi_errno_name(524, spare), "ENOTSUPP");
    assert_string_equal(abi_errno_name(300, spare), "ERRNO_300");
    assert_string_equal(abi_errno_name(UINT32_MAX, spare), "ERRNO_4294967295");
}

static void one_errno_means_different_things(void **state)
{
    (void)state;
    check(abi_explain(ABI_NR_CREATE_EVENT, ENOSPC), "signal event slots");
    check(abi_explain(ABI_NR_CREATE_QUEUE, ENOSPC), "queues");
    check(abi_explain(ABI_NR_CREATE_QUEUE, EINVAL), "ctx_save_restore_size");
    check(abi_explain(ABI_NR_CREATE_QUEUE, 524), "queue_type");
    check(abi_explain(ABI_NR_MAP_MEMORY_TO_GPU, ENOMEM), "handle is unknown");
    check(abi_explain(ABI_NR_ALLOC_MEMORY_OF_GPU, ENOMEM), "does not fit");
    check(abi_explain(ABI_NR_SVM, EPERM), "CONFIG_HSA_AMD_SVM");
    check(abi_explain(ABI_NR_FREE_MEMORY_OF_GPU, EPERM), "event page");
    check(abi_explain(ABI_NR_IPC_EXPORT_HANDLE, ENOTTY), "DKMS");
    check(abi_explain(ABI_NR_PROFILER, ENOTTY), "runtime is newer");
    check(abi_explain(0x9f, ENOTTY), "knows this number");
    check(abi_explain_open(EACCES, false), "render");
    check(abi_explain_open(EPERM, false), "cgroup");
    check(abi_explain_open(EPERM, true), "32-bit");
    check(abi_explain_open(EINVAL, true), "no working GPU");
}

static void check_sentence(const char *text)
{
    assert_true(isalnum((unsigned char)*text) && text[strlen(text) - 1] == '.' && !strstr(text, "  "));
}

static void every_failure_has_a_sentence(void **state)
{
    (void)state;
    for (uint32_t error = 0; error < 530; error++) {
        for (uint32_t nr = 0; nr <= 0x88; nr++)
            check_sentence(abi_explain(nr, error));
        check_sentence(abi_explain_open(error, true));
        check_sentence(abi_explain_open(error, false));
    }
    for (uint32_t nr = 0; nr < PLAN_NUMBERS; nr++)
        check(abi_explain(nr, EBADF), "fork");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_are_libcs_and_the_kernels_own),
        cmocka_unit_test(one_errno_means_different_things),
        cmocka_unit_test(every_failure_has_a_sentence),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
