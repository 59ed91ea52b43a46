/* A process's program and rank, from its command line and its environment. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

#include "base/mem.h"
#include "capture/labels/command_parse.h"

/* Each `|` ends a string. The buffer has no spare byte, so ASan sees any read past it. */
static struct buf strings_of(const char *text)
{
    struct buf bytes = {.data = mem_alloc(MAX(strlen(text), 1), 1), .size = strlen(text)};
    for (size_t i = 0; i < bytes.size; i++)
        bytes.data[i] = (char)(text[i] == '|' ? '\0' : text[i]);
    return bytes;
}

static void the_program_is_the_script_or_module_and_never_another_argument(void **state)
{
    (void)state;
    static const char python[] = "/usr/bin/python3.11";
    static const struct {
        const char *executable, *arguments, *program;
    } cases[] = {
        {"/opt/bin/a-name-of-more-than-15-bytes", "x|secret|", "a-name-of-more-than-15-bytes"},
        {"/opt/bin/solver (deleted)", "solver|", "solver"},
        {"/opt/bin/pythonic", "pythonic|secret|", "pythonic"},
        {python, "python|train.py|--token|secret|", "train.py"},
        {python, "/venv/bin/python3|-u|/src/train.py|", "train.py"},
        {python, "python|-uOO|-W|secret|-Xsecret|-X|secret|./train.py|", "train.py"},
        {python, "python|-m|vllm.entrypoints.api_server|secret|", "vllm.entrypoints.api_server"},
        {python, "python|-um|train|secret|", "train"},
        {python, "python|-mtrain|secret|", "train"},
        {python, "python|--|-odd.py|", "-odd.py"},
        {python, "python|app/|", "app"},
        {"/opt/pypy3.10", "pypy3|train.py|", "train.py"},
        {python, "python|-c|secret|", "python3.11"},
        {python, "python|-uc|secret|", "python3.11"},
        {python, "python|-csecret|secret|", "python3.11"},
        {python, "python|-|secret|", "python3.11"},
        {python, "python|--|-|secret|", "python3.11"},
        {python, "python|--new-option|secret|train.py|", "python3.11"},
        {python, "python|-Z|secret|train.py|", "python3.11"},
        {python, "ray::Worker|secret|", "python3.11"},
        {python, "python train.py --token secret|||", "python3.11"},
        {python, "python|-W|", "python3.11"},
        {python, "python|-m|", "python3.11"},
        {python, "python|unfinished", "python3.11"},
        {python, "python|", "python3.11"},
        {python, "", "python3.11"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buf arguments = strings_of(cases[i].arguments);
        struct buf program = {0};
        command_parse_program(&program, cases[i].executable, &arguments);
        assert_string_equal(buf_text(&program), cases[i].program);
        buf_free(&program);
        buf_free(&arguments);
    }
}

static struct rank rank_of(const char *text)
{
    struct buf environment = strings_of(text);
    const struct rank rank = command_parse_rank(&environment);
    buf_free(&environment);
    return rank;
}

#define SLURM "SLURM_PROCID=5|SLURM_LOCALID=6|"
#define MPI "OMPI_COMM_WORLD_RANK=3|OMPI_COMM_WORLD_LOCAL_RANK=4|"

static void both_ranks_come_from_the_innermost_launcher(void **state)
{
    (void)state;
    static const struct {
        const char *environment;
        int32_t rank, local_rank;
    } cases[] = {
        {SLURM MPI "LOCAL_RANK=2|RANK=1|", 1, 2},
        {SLURM MPI, 3, 4},
        {SLURM, 5, 6},
        {SLURM "RANK=0|", 0, -1},
        {SLURM "LOCAL_RANK=2|", 5, 6},
        {SLURM "RANK=-1|LOCAL_RANK=-1|", 5, 6},
        {"RANK=007|LOCAL_RANK=x|", 7, -1},
        {"RANK=|", -1, -1},
        {"RANK=2147483648|", -1, -1},
        {"NODE_RANK=1|RANKS=2|", -1, -1},
        {"RANK=1", -1, -1},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(rank_of(cases[i].environment).rank, cases[i].rank);
        assert_int_equal(rank_of(cases[i].environment).local_rank, cases[i].local_rank);
    }
}

static void only_the_ranks_of_one_launch_share_an_id(void **state)
{
    (void)state;
    const uint32_t id = rank_of("RANK=0|MASTER_PORT=29500|MASTER_ADDR=localhost|").launch_id;
    assert_int_equal(rank_of("RANK=9|MASTER_PORT=29500|MASTER_ADDR=node1|").launch_id, id);
    assert_int_not_equal(rank_of("RANK=0|MASTER_PORT=29501|").launch_id, id);
    assert_int_not_equal(rank_of(SLURM "SLURM_JOB_ID=12|SLURM_STEP_ID=3|").launch_id,
                         rank_of(SLURM "SLURM_JOB_ID=1|SLURM_STEP_ID=23|").launch_id);
    assert_int_not_equal(rank_of(SLURM).launch_id, rank_of(MPI).launch_id);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_program_is_the_script_or_module_and_never_another_argument),
        cmocka_unit_test(both_ranks_come_from_the_innermost_launcher),
        cmocka_unit_test(only_the_ranks_of_one_launch_share_an_id),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
