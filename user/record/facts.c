#include "record/facts.h"

#include <string.h>

#include "base/mem.h"

enum {
    MAX_NAME_BYTES = 64,
};

static char *copy_text(const char *text)
{
    return text ? mem_string(text) : NULL;
}

static struct fact copy_fact(struct fact fact)
{
    fact.name = mem_string(fact.name);
    fact.value = copy_text(fact.value);
    fact.reason = copy_text(fact.reason);
    fact.build_id = copy_text(fact.build_id);
    return fact;
}

static void free_fact(const struct fact *fact)
{
    free((char *)fact->name);
    free((char *)fact->value);
    free((char *)fact->reason);
    free((char *)fact->build_id);
}

struct facts *facts_new(const char *problem)
{
    struct facts *facts = mem_alloc(1, sizeof(*facts));
    *facts = (struct facts){.problem = copy_text(problem), .references = 1};
    return facts;
}

struct facts *facts_copy(const struct facts *facts)
{
    struct facts *copy = facts_new(facts->problem);
    for (size_t i = 0; i < facts->count; i++)
        facts_add(copy, facts->items[i]);
    return copy;
}

struct facts *facts_hold(struct facts *facts)
{
    if (facts)
        facts->references++;
    return facts;
}

void facts_release(struct facts *facts)
{
    if (!facts || --facts->references)
        return;
    for (size_t i = 0; i < facts->count; i++)
        free_fact(&facts->items[i]);
    free(facts->items);
    free(facts->problem);
    free(facts);
}

void facts_replace(struct facts **place, struct facts *facts)
{
    facts_release(*place);
    *place = facts;
}

void facts_add(struct facts *facts, struct fact fact)
{
    *MEM_PUSH(facts->items, facts->count) = copy_fact(fact);
}

void facts_set(struct facts *facts, struct fact fact)
{
    const struct fact *known = facts_find(facts, fact.kind, fact.gpu_id, fact.name);
    if (!known) {
        facts_add(facts, fact);
        return;
    }
    const struct fact copy = copy_fact(fact);
    free_fact(known);
    facts->items[known - facts->items] = copy;
}

const struct fact *facts_find(const struct facts *facts, enum fact_kind kind, uint32_t gpu_id,
                              const char *name)
{
    for (size_t i = 0; facts && i < facts->count; i++) {
        const struct fact *fact = &facts->items[i];
        if (fact->kind == kind && fact->gpu_id == gpu_id && strcmp(fact->name, name) == 0)
            return fact;
    }
    return NULL;
}

static int compare_texts(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) : ORDER(!a, !b);
}

int fact_compare(const struct fact *a, const struct fact *b)
{
    int order = ORDER(a->kind, b->kind);
    order = order ? order : strcmp(a->name, b->name);
    order = order ? order : compare_texts(a->value, b->value);
    order = order ? order : compare_texts(a->reason, b->reason);
    return order ? order : compare_texts(a->build_id, b->build_id);
}

int facts_compare(const struct facts *a, const struct facts *b)
{
    if (a == b || !a || !b)
        return ORDER(!a, !b);
    int order = ORDER(b->count, a->count);
    for (size_t i = 0; !order && i < a->count; i++) {
        order = ORDER(a->items[i].gpu_id, b->items[i].gpu_id);
        order = order ? order : fact_compare(&a->items[i], &b->items[i]);
    }
    return order ? order : compare_texts(a->problem, b->problem);
}

bool fact_name_is_valid(const char *name)
{
    const size_t size = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-");
    return size && size <= MAX_NAME_BYTES && !name[size];
}
