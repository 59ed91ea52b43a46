#include "capture/reasons/account_names.h"

#include "base/mem.h"
#include "sys/deadline.h"

enum {
    MAX_NAMES = 256,
};

struct account_name {
    struct guard guard;
    enum passwd_database database;
    uint32_t id;
    char text[ACCOUNT_NAME_SIZE];
};

static void look_up(void *item)
{
    struct account_name *name = item;
    passwd_name_of(name->database, name->id, name->text, sizeof(name->text));
}

const char *account_name(struct account_names *names, enum passwd_database database, uint32_t id)
{
    for (size_t i = 0; i < names->count; i++) {
        if (names->items[i].database == database && names->items[i].id == id)
            return names->items[i].text;
    }
    static const struct guarded_read how = {LOCK_DIRECTORY_SERVER, sizeof(struct account_name), look_up,
                                            NULL};
    struct account_name name = {.database = database, .id = id};
    deadline_read(&how, &name, 1);
    if (names->count == MAX_NAMES)
        account_names_clear(names);
    *MEM_PUSH(names->items, names->count) = name;
    return names->items[names->count - 1].text;
}

void account_names_clear(struct account_names *names)
{
    free(names->items);
    *names = (struct account_names){0};
}
