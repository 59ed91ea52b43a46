/* Every view and every option, described once. The parser, --help and the shells' completion read this. */
#pragma once

#include "run/options/options.h"
#include "run/options/values.h"

enum option_trait {
    TRAIT_LIVE = 1 << 0,   /* the option cannot be used with -r */
    TRAIT_FILTER = 1 << 1, /* reports and recordings show that the option was used */
    TRAIT_ONCE = 1 << 2,   /* the option cannot be repeated */
};

struct option_info {
    const char *name;     /* null in the row that ends the table */
    const char *argument; /* null for a flag */
    const struct value_type *type;
    size_t destination; /* an offset in struct options */
    uint32_t views;     /* a bit for each enum view_id that takes the option */
    const char *help;   /* --help appends the choices and the default */
    char letter;
    uint32_t traits;
    const char *default_value;
    const char *section; /* a heading that --help prints before this option */
};

struct view_info {
    const char *name; /* empty for the default view */
    const char *operands;
    const char *help;
    /* The defaults of -d, -i and --by. */
    uint64_t duration_ns;
    uint64_t interval_ns;
    uint32_t by;
};

enum {
    MAX_OPTIONS = 128,
};

extern const struct option_info option_table[];
extern const struct view_info view_table[VIEW_COUNT];

/* Takes the long name, without dashes. Returns null if there is no such option. */
const struct option_info *option_named(const char *name);
/* Returns VIEW_SUMMARY for any word that is no view's name. */
enum view_id view_named(const char *word);
bool option_is_for(const struct option_info *option, enum view_id view);
bool view_runs_command(enum view_id view);
