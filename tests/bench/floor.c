/* Attaches floor.bpf.o until SIGINT, then prints how many calls it saw. Usage: floor OBJECT */
#include <bpf/libbpf.h>
#include <err.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    if (argc != 2)
        errx(2, "usage: floor OBJECT");
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, SIGINT);
    sigprocmask(SIG_BLOCK, &stop, NULL);

    struct bpf_object *object = bpf_object__open_file(argv[1], NULL);
    if (!object || bpf_object__load(object))
        errx(1, "cannot load %s: the floor needs amdgpu's BTF", argv[1]);
    for (struct bpf_program *hook = NULL; (hook = bpf_object__next_program(object, hook));)
        if (!bpf_program__attach(hook))
            err(1, "cannot attach %s", bpf_program__name(hook));
    fputs("Tracing\n", stderr);

    int number = 0;
    sigwait(&stop, &number);
    uint32_t key = 0;
    uint64_t calls = 0;
    if (bpf_map__lookup_elem(bpf_object__find_map_by_name(object, ".bss"), &key, sizeof(key), &calls,
                             sizeof(calls), 0))
        err(1, "cannot read the count");
    printf("calls %lu\n", calls);
    return 0;
}
