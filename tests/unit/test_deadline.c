/* Reads that must not hold up the main thread. A pipe that nobody writes stands for a lock that is held. */
#include <sched.h>
#include <stdatomic.h>
#include <unistd.h>

#include "stream.h"
#include "sys/deadline.h"
#include "sys/procfs.h"

struct item {
    struct guard guard;
    int wait_fd; /* or 0 */
    uint64_t busy_ns;
    char *result;
};

static atomic_int discarded;

static void read_item(void *self)
{
    struct item *item = self;
    item->result = mem_string("read");
    char byte;
    if (item->wait_fd && read(item->wait_fd, &byte, 1) < 0)
        abort();
    for (const uint64_t end_ns = procfs_boot_ns() + item->busy_ns; procfs_boot_ns() < end_ns;)
        continue;
}

static void discard_item(void *self)
{
    free(((struct item *)self)->result);
    discarded++;
}

static const struct guarded_read by_memory = {LOCK_MEMORY, sizeof(struct item), read_item, discard_item};
static const struct guarded_read by_exec = {LOCK_EXEC, sizeof(struct item), read_item, discard_item};

/* Frees the result. */
static bool was_read(struct item *item)
{
    const bool has_result = item->result;
    assert_true(has_result != item->guard.is_blocked);
    free(item->result);
    return has_result;
}

static bool can_read(const struct guarded_read *how, uint32_t pid)
{
    struct item item = {.guard.pid = pid};
    deadline_read(how, &item, 1);
    return was_read(&item);
}

static void a_blocked_process_hides_only_itself_and_only_until_it_goes_on(void **state)
{
    (void)state;
    int lock[2];
    assert_int_equal(pipe(lock), 0);
    struct item items[] = {
        {.guard.pid = 1}, {.guard.pid = 2, .wait_fd = lock[0]}, {.guard.pid = 3}, {.guard.pid = 2}};
    deadline_read(&by_memory, items, COUNT_OF(items));
    assert_true(was_read(&items[0]));
    assert_false(was_read(&items[1]));
    assert_true(was_read(&items[2]));
    assert_false(was_read(&items[3]));

    assert_false(can_read(&by_memory, 2));
    assert_true(can_read(&by_exec, 2));
    assert_int_equal(deadline_blocked_pid(LOCK_MEMORY, 0), 2);
    assert_int_equal(deadline_blocked_pid(LOCK_MEMORY, 1), 0);
    assert_int_equal(deadline_blocked_pid(LOCK_EXEC, 0), 0);

    close(lock[1]);
    for (const uint64_t end_ns = procfs_boot_ns() + 60 * SECOND; !can_read(&by_memory, 2); sched_yield())
        assert_true(procfs_boot_ns() < end_ns);
    assert_int_equal(discarded, 1);
    assert_int_equal(deadline_blocked_pid(LOCK_MEMORY, 0), 0);
    close(lock[0]);
}

static void a_read_that_is_slow_but_does_not_sleep_is_awaited(void **state)
{
    (void)state;
    struct item item = {.guard.pid = 1, .busy_ns = 700 * MILLISECOND};
    deadline_read(&by_memory, &item, 1);
    assert_true(was_read(&item));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_blocked_process_hides_only_itself_and_only_until_it_goes_on),
        cmocka_unit_test(a_read_that_is_slow_but_does_not_sleep_is_awaited),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
