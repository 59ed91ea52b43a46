#include "capture/attach/driver_hooks.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/mem.h"

enum {
    /* BPF_TRACE_KPROBE_SESSION came with Linux 6.10, after Debian 12's headers and its libbpf. */
    KPROBE_SESSION = 56,
};

/* Returns a descriptor, or a negative errno. */
static int open_module_btf(void)
{
    uint32_t id = 0;
    while (bpf_btf_get_next_id(id, &id) == 0) {
        const int fd = bpf_btf_get_fd_by_id(id);
        if (fd < 0 && fd != -ENOENT)
            return fd;
        char name[64] = "";
        struct bpf_btf_info info = {.name = (uintptr_t)name, .name_len = sizeof(name)};
        uint32_t size = sizeof(info);
        if (fd >= 0 && bpf_obj_get_info_by_fd(fd, &info, &size) == 0 && info.kernel_btf &&
            strcmp(name, "amdgpu") == 0)
            return fd;
        if (fd >= 0)
            close(fd);
    }
    return -errno;
}

static int prepare(struct bpf_program *program, struct bpf_prog_load_opts *options, long cookie)
{
    struct driver_hooks *hooks = (struct driver_hooks *)cookie;
    const char *function = strchr(bpf_program__section_name(program), '/') + 1;
    options->attach_btf_id = features_function(hooks->features, function);
    if (!options->attach_btf_id)
        return -ESRCH;
    if (hooks->features->built_in)
        return 0;
    if (hooks->btf < 0)
        hooks->btf = open_module_btf();
    options->attach_btf_obj_fd = (uint32_t)hooks->btf;
    return hooks->btf < 0 ? hooks->btf : 0;
}

static int attach(const struct bpf_program *program, long cookie, struct bpf_link **link)
{
    (void)cookie;
    *link = bpf_program__attach_trace(program);
    return *link ? 0 : -errno;
}

/* See session_is_return in bpf/base/kernel.h. */
static int prepare_session(struct bpf_program *program, struct bpf_prog_load_opts *options, long cookie)
{
    (void)options;
    const struct driver_hooks *hooks = (const struct driver_hooks *)cookie;
    const size_t count = bpf_program__insn_cnt(program);
    struct bpf_insn *code = mem_copy(bpf_program__insns(program), count * sizeof(*code));
    for (struct bpf_insn *at = code; at < code + count; at++) {
        if (at->code == (BPF_JMP | BPF_CALL) && !at->src_reg && at->imm == BPF_FUNC_get_attach_cookie) {
            at->src_reg = BPF_PSEUDO_KFUNC_CALL;
            at->imm = (int32_t)hooks->features->session_is_return;
        }
    }
    const int status = bpf_program__set_insns(program, code, count);
    free(code);
    return status;
}

int driver_hooks_attach_session(const struct bpf_program *program)
{
    const char *function = strchr(bpf_program__section_name(program), '/') + 1;
    union bpf_attr attributes;
    memset(&attributes, 0, sizeof(attributes));
    attributes.link_create.prog_fd = (uint32_t)bpf_program__fd(program);
    attributes.link_create.attach_type = KPROBE_SESSION;
    attributes.link_create.kprobe_multi.cnt = 1;
    attributes.link_create.kprobe_multi.syms = (uintptr_t)&function;
    const long link = syscall(SYS_bpf, BPF_LINK_CREATE, &attributes, sizeof(attributes));
    return link < 0 ? -errno : (int)link;
}

void driver_hooks_register(struct driver_hooks *hooks, const struct features *features)
{
    const struct libbpf_prog_handler_opts options = {.sz = sizeof(options),
                                                     .cookie = (long)hooks,
                                                     .prog_prepare_load_fn = prepare,
                                                     .prog_attach_fn = attach};
    hooks->features = features;
    hooks->btf = -1;
    /* libbpf 1.1 keeps a dangling pointer when its last handler is removed, so this one is never removed. */
    libbpf_register_prog_handler("unused", BPF_PROG_TYPE_UNSPEC, 0, NULL);
    hooks->handlers[0] =
        libbpf_register_prog_handler("driver_fentry+", BPF_PROG_TYPE_TRACING, BPF_TRACE_FENTRY, &options);
    hooks->handlers[1] =
        libbpf_register_prog_handler("driver_fexit+", BPF_PROG_TYPE_TRACING, BPF_TRACE_FEXIT, &options);
    const struct libbpf_prog_handler_opts session = {
        .sz = sizeof(session), .cookie = (long)hooks, .prog_prepare_load_fn = prepare_session};
    hooks->handlers[2] = libbpf_register_prog_handler("driver_session+", BPF_PROG_TYPE_KPROBE,
                                                      (enum bpf_attach_type)KPROBE_SESSION, &session);
}

void driver_hooks_unregister(struct driver_hooks *hooks)
{
    for (size_t i = COUNT_OF(hooks->handlers); i-- > 0;)
        libbpf_unregister_prog_handler(hooks->handlers[i]);
    if (hooks->btf >= 0)
        close(hooks->btf);
}
