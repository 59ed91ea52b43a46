/* kfdload: makes KFD calls by a script given as arguments, and prints exactly how many it made. */
#include "kfd.h"
#include "steps.h"
#include "util.h"

#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct step *const tables[] = {call_steps,  wait_steps,     process_steps, memory_steps,
                                            queue_steps, eviction_steps, lock_steps,    sharing_steps};

uint64_t argument(const struct invocation *step, size_t index, uint64_t fallback)
{
    return index < step->count ? parse_number(step->arguments[index]) : fallback;
}

void await_signal(void)
{
    sigset_t wanted;
    sigset_t before;
    int number = 0;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGUSR1);
    sigaddset(&wanted, SIGINT);
    sigaddset(&wanted, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &wanted, &before);
    sigwait(&wanted, &number);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void print_usage(void)
{
    puts(
        "usage: kfdload STEP...\n\n"
        "Runs the steps in order, then prints `calls IOCTL RESULT N` lines and `total N`, its children's "
        "included.\n"
        "/dev/kfd is opened at first use. A signal means SIGUSR1 (which may come early), SIGINT or SIGTERM.\n"
        "GPU is 0 or 1, and any other number is passed on as a gpu_id. HANDLE is N for what the Nth `alloc`, "
        "`import`\n"
        "or `share` made, from 0, and any other number is passed on.");
    for (size_t i = 0; i < LENGTH(tables); i++) {
        putchar('\n');
        for (const struct step *step = tables[i]; step->name; step++)
            printf("  %s%-*s %s\n", step->name, 32 - (int)strlen(step->name), step->syntax, step->help);
    }
}

static const struct step *find_step(const char *word)
{
    size_t length = strcspn(word, "=");
    for (size_t i = 0; i < LENGTH(tables); i++)
        for (const struct step *step = tables[i]; step->name; step++)
            if (strlen(step->name) == length && strncmp(step->name, word, length) == 0)
                return step;
    errx(2, "unknown step '%s': see --help", word);
}

static void run_step(char **position)
{
    const struct step *step = find_step(*position);
    const char *equals = strchr(*position, '=');
    struct invocation invocation = {.text = equals ? equals + 1 : NULL, .position = position};
    char *copy = equals ? strdup(equals + 1) : NULL;
    for (char *rest = copy; rest;) {
        if (invocation.count == MAX_ARGUMENTS)
            errx(2, "%s has more than %d arguments", step->name, MAX_ARGUMENTS);
        invocation.arguments[invocation.count++] = strsep(&rest, ",");
    }
    if (invocation.count < step->required)
        errx(2, "usage: %s%s", step->name, step->syntax);
    step->run(&invocation);
    free(copy);
}

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "--help") == 0) {
        print_usage();
        return 0;
    }
    sigset_t early;
    sigemptyset(&early);
    sigaddset(&early, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &early, NULL);

    kfd_counts_init();
    for (int i = 1; i < argc; i++)
        run_step(&argv[i]);
    kfd_counts_print();
    return 0;
}
