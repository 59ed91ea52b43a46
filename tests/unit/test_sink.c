/* What is left beside an output file after runs that are killed or fail, and what a closed terminal means. */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#include <cmocka.h>

#include "run/sink.h"
#include "sys/procfs.h"

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

static int set_up(void **state)
{
    *state = strdup("/tmp/test_sink.XXXXXX");
    return !mkdtemp(*state) || chdir(*state);
}

static int tear_down(void **state)
{
    glob_t files = {0};
    glob("*", 0, NULL, &files);
    for (size_t i = 0; i < files.gl_pathc; i++)
        unlink(files.gl_pathv[i]);
    globfree(&files);
    const int status = chdir("/") || rmdir(*state);
    free(*state);
    return status;
}

static struct sink *write_to(const char *path, const char *text)
{
    struct sink *sink = NULL;
    struct error error;
    assert_int_equal(sink_open(&sink, path, NULL, false, &error), 0);
    buf_str(&sink->buf, text);
    sink_flush(sink);
    return sink;
}

static void complete_run(const char *text)
{
    struct error error;
    assert_int_equal(sink_close(write_to("out", text), true, &error), 0);
}

static void failed_run(const char *text)
{
    struct error error;
    assert_int_equal(sink_close(write_to("out", text), false, &error), -ECANCELED);
}

/* With its backup forgotten, the sink leaves the files as SIGKILL does. */
static void killed_run(const char *text)
{
    struct error error;
    struct sink *sink = write_to("out", text);
    sink->backup[0] = '\0';
    assert_int_equal(sink_close(sink, true, &error), 0);
}

static void assert_files(const char *expected)
{
    glob_t files = {0};
    struct buf listing = {0};
    struct buf text = {0};
    glob("*", 0, NULL, &files);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        assert_true(procfs_read(&text, "%s", files.gl_pathv[i]));
        buf_printf(&listing, "%s%s=%s", i ? " " : "", files.gl_pathv[i], buf_text(&text));
    }
    assert_string_equal(buf_text(&listing), expected);
    buf_free(&text);
    buf_free(&listing);
    globfree(&files);
}

static void killed_runs_leave_the_first_and_the_latest_earlier_file(void **state)
{
    (void)state;
    complete_run("whole");
    for (const char *const *text = (const char *const[]){"a", "b", "c", "d", NULL}; *text; text++)
        killed_run(*text);
    assert_files("out=d out.earlier=whole out.earlier2=c");
    complete_run("new");
    assert_files("out=new out.earlier=whole");
}

static void failed_runs_leave_the_first_and_the_latest_partial_file(void **state)
{
    (void)state;
    complete_run("whole");
    failed_run("a");
    failed_run("b");
    failed_run("c");
    assert_files("out=whole out.partial=a out.partial2=c");
}

static void a_link_with_the_name_of_a_backup_is_not_replaced(void **state)
{
    (void)state;
    complete_run("whole");
    killed_run("a");
    assert_int_equal(symlink("out.earlier", "out.earlier2"), 0);
    killed_run("b");
    killed_run("c");
    assert_files("out=c out.earlier=whole out.earlier2=whole out.earlier3=b");
}

static void a_closed_terminal_is_not_an_error(void **state)
{
    (void)state;
    const int master = posix_openpt(O_RDWR | O_NOCTTY);
    assert_int_equal(unlockpt(master), 0);
    struct sink *sink = write_to(ptsname(master), "");
    close(master);
    buf_str(&sink->buf, "report");
    sink_flush(sink);
    assert_int_equal(sink->error, EPIPE);
    struct error error;
    assert_int_equal(sink_close(sink, true, &error), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(killed_runs_leave_the_first_and_the_latest_earlier_file),
        TEST(failed_runs_leave_the_first_and_the_latest_partial_file),
        TEST(a_link_with_the_name_of_a_backup_is_not_replaced),
        TEST(a_closed_terminal_is_not_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
