/* One description of a row, written in each format. */
#include "base/json.h"
#include "format/report/table.h"
#include "stream.h"

static struct row example(const char *name, uint64_t count)
{
    return (struct row){{
        {"name", "name", CELL_TEXT, .text = name},
        {"newer_ns", NULL, CELL_TIME, .number = 1500},
        {"count", "n", CELL_COUNT, .number = count},
        {"max_ns", "max", CELL_TIME, .is_null = true},
        {"ready", NULL, CELL_BOOL, .number = 1, .left_out = IN_CSV},
    }};
}

static void a_new_csv_column_comes_after_the_released_ones(void **state)
{
    (void)state;
    const struct row row = example("=a,b", 1234);
    struct buf out = {0};
    row_csv_header(&out, &row, "count,name,max_ns,");
    row_csv(&out, &row, "count,name,max_ns,");
    assert_string_equal(buf_text(&out), "count,name,max_ns,newer_ns\n1234,\"'=a,b\",,1500\n");
    buf_free(&out);
}

static void json_has_every_cell_with_its_type(void **state)
{
    (void)state;
    const struct row row = example("a\"b", 1234);
    struct buf out = {0};
    json_object(&out, NULL);
    row_json(&out, &row);
    json_object_end(&out);
    assert_string_equal(
        buf_text(&out),
        "{\"name\":\"a\\\"b\",\"newer_ns\":1500,\"count\":1234,\"max_ns\":null,\"ready\":true}");
    buf_free(&out);
}

static void text_columns_grow_to_fit_their_cells(void **state)
{
    (void)state;
    struct table table = {0};
    table_add(&table, example("short", 7));
    table_add(&table, example("a longer name", 123456789));
    table_fit(&table);
    struct buf out = {0};
    row_titles(&out, &table.rows[0], 1, &(struct style){0});
    for (size_t i = 0; i < table.count; i++)
        row_text(&out, &table.rows[i], 1, &(struct style){0});
    assert_string_equal(buf_text(&out), " name                     n       max\n"
                                        " short                    7\n"
                                        " a longer name  123,456,789\n");
    buf_free(&out);
    free(table.rows);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_new_csv_column_comes_after_the_released_ones),
        cmocka_unit_test(json_has_every_cell_with_its_type),
        cmocka_unit_test(text_columns_grow_to_fit_their_cells),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
