/* Tells libbpf where the driver's functions are, for the sections driver_fentry/ and driver_fexit/. Otherwise
 * libbpf reads every module's BTF, and searches the kernel's again for each module and each program. That
 * takes seconds on a server. */
#pragma once

#include "capture/attach/features.h"

struct bpf_program;

struct driver_hooks {
    const struct features *features;
    int btf; /* the module's, once a program has needed it; or -1 */
    int handlers[3];
};

/* Call it before the probes are opened. `hooks` must stay valid until they are attached. */
void driver_hooks_register(struct driver_hooks *hooks, const struct features *features);
void driver_hooks_unregister(struct driver_hooks *hooks);
/* Attaches a program of the section driver_session. Returns the link's descriptor, or a negative errno. */
int driver_hooks_attach_session(const struct bpf_program *program);
