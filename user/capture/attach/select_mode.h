/* Decides whether a machine can be traced, in which attach modes, and if not, why. These are pure functions
 * of the detected features. */
#pragma once

#include "base/error.h"
#include "capture/attach/features.h"
#include "capture/attach/request.h"

/* What every attach mode requires, in the order in which a user should fix them. */
enum requirement {
    REQUIRES_DRIVER,
    REQUIRES_BTF,
    REQUIRES_KERNEL,
    REQUIRES_NO_LOCKDOWN,
    REQUIRES_PRIVILEGES,
    REQUIREMENT_COUNT,
};

/* As --attach spells it. */
const char *attach_mode_name(enum attach_mode mode);
/* Returns null if the requirement is met, and otherwise the cause and the fix. */
const char *unmet_requirement(const struct features *features, enum requirement requirement);
/* Returns null if the mode is worth trying, and otherwise the reason why not. */
const char *attach_mode_obstacle(const struct features *features, enum attach_mode mode, bool stacks);
/* Returns the CAPTURES_ flags of the optional hooks that are worth trying. */
uint32_t select_optional_hooks(const struct features *features);
/* Whether the kernel can preempt the mode's hooks on ioctls, and then skip them for other tasks. */
bool attach_mode_can_lose_calls(const struct features *features, enum attach_mode mode);
/* Whether amdgpu cannot be unloaded while the mode is attached. */
bool attach_mode_holds_module(enum attach_mode mode);
/* Lists the modes to try, best first. Returns their number, or a negative errno if there is none. */
int select_modes(const struct features *features, const struct request *request,
                 enum attach_mode modes[ATTACH_MODES], struct error *error);
/* Says why the kernel probably refused this mode with this errno, and what to do. */
const char *attach_mode_refusal(const struct features *features, enum attach_mode mode, int code);
