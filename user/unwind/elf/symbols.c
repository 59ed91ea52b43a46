#include "unwind/elf/symbols.h"

#include <gelf.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#include "base/mem.h"
#include "unwind/elf/elf_file.h"

enum {
    MAX_NAME = 4096,
};

struct symbol {
    uint64_t address;
    uint64_t size;
    const char *name;
};

/* If a function has several names, the public one sorts last: `ioctl`, not `__GI___ioctl`. */
static int compare_symbols(const void *left, const void *right)
{
    const struct symbol *a = left;
    const struct symbol *b = right;
    if (a->address != b->address)
        return ORDER(a->address, b->address);
    const int order = ORDER(strspn(b->name, "_"), strspn(a->name, "_"));
    return order ? order : strcmp(b->name, a->name);
}

static bool add_table(struct symbols *symbols, Elf *elf, uint32_t type)
{
    GElf_Shdr header;
    Elf_Data *data = elf_file_section(elf, type, &header);
    GElf_Sym entry;
    for (int i = 0; data && gelf_getsym(data, i, &entry); i++) {
        if (GELF_ST_TYPE(entry.st_info) != STT_FUNC || entry.st_shndx == SHN_UNDEF || !entry.st_size)
            continue;
        const char *name = elf_strptr(elf, header.sh_link, entry.st_name);
        if (name && *name)
            *MEM_PUSH(symbols->items, symbols->count) = (struct symbol){entry.st_value, entry.st_size, name};
    }
    return data;
}

bool symbols_add(struct symbols *symbols, Elf *elf)
{
    const bool full = add_table(symbols, elf, SHT_SYMTAB);
    if (!full)
        add_table(symbols, elf, SHT_DYNSYM);
    mem_sort(symbols->items, symbols->count, sizeof(*symbols->items), compare_symbols);
    return full;
}

void symbols_free(struct symbols *symbols)
{
    free(symbols->items);
    *symbols = (struct symbols){0};
}

char *symbols_name(const struct symbols *symbols, uint64_t address)
{
    size_t low = 0;
    size_t high = symbols->count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (symbols->items[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (!low || address - symbols->items[low - 1].address >= symbols->items[low - 1].size)
        return NULL;
    return symbol_demangle(symbols->items[low - 1].name);
}

/* The callback form of libsupc++'s __cxa_demangle. A short name can expand to terabytes of text, and only
 * this form can be stopped. */
int __gcclibcxx_demangle_callback(const char *name, void (*emit)(const char *, size_t, void *), void *self);

struct demangled {
    char text[MAX_NAME];
    size_t size;
    jmp_buf full;
};

static void emit(const char *text, size_t size, void *self)
{
    struct demangled *name = self;
    const size_t kept = MIN(size, sizeof(name->text) - 1 - name->size);
    memcpy(name->text + name->size, text, kept);
    name->size += kept;
    if (kept < size)
        longjmp(name->full, 1);
}

static bool demangle_into(struct demangled *name, const char *mangled)
{
    if (setjmp(name->full))
        return true;
    return !__gcclibcxx_demangle_callback(mangled, emit, name);
}

char *symbol_demangle(const char *name)
{
    /* In .symtab, a name may end in @VERSION. */
    char plain[MAX_NAME] = {0};
    memcpy(plain, name, MIN(strcspn(name, "@"), sizeof(plain) - 1));
    struct demangled demangled = {0};
    return mem_string(!strncmp(plain, "_Z", 2) && demangle_into(&demangled, plain) ? demangled.text : plain);
}
