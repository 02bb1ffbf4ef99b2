#include "expect.h"

#include <glib/gstdio.h>
#include <unistd.h>
#include <zlib.h>

/* A reader of a file that is already unlinked. `cut` bytes are missing from its end. */
static LineReader *reader_of(const char *bytes, size_t length, bool gzipped, off_t cut)
{
    g_autofree char *path = nullptr;
    gzFile file = gzdopen(g_file_open_tmp("lines-XXXXXX", &path, nullptr), gzipped ? "wb1" : "wbT");
    g_assert_cmpint(gzwrite(file, bytes, (unsigned)length), ==, length);
    gzclose(file);
    GStatBuf status;
    g_assert_true(g_stat(path, &status) == 0 && truncate(path, status.st_size - cut) == 0);
    LineReader *reader = line_reader_open(path, nullptr);
    g_unlink(path);
    return reader;
}

static size_t count_lines(LineReader *reader, GError **error)
{
    size_t count = 0;
    for (Line line; line_reader_next(reader, &line);)
        count++;
    line_reader_finish(reader, error);
    return count;
}

static void test_lines_are_the_same_however_the_file_is_saved()
{
    enum { LINES = 300 };
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    for (int form = 0; form < 16; form++) {
        g_autoptr(GString) text = g_string_new(form & 1 ? "\xef\xbb\xbf" : "");
        g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
        for (int i = 0; i < LINES; i++) {
            int length = i % 100 == 99 ? 300000 : i % 7 * g_rand_int_range(random, 0, 500);
            g_ptr_array_add(lines, g_strnfill((gsize)length, (char)('a' + i % 26)));
            g_string_append(text, lines->pdata[i]);
            if (i < LINES - 1 || form & 2)
                g_string_append(text, form & 4 ? "\r\n" : "\n");
        }
        g_autoptr(LineReader) reader = reader_of(text->str, text->len, form & 8, 0);
        for (size_t i = 0; i < LINES; i++) {
            Line line;
            g_assert_true(line_reader_next(reader, &line));
            g_assert_cmpstr(line.text, ==, lines->pdata[i]);
            g_assert_true(line.length == strlen(line.text) && line.number == i + 1);
        }
        g_autoptr(GError) error = nullptr;
        g_assert_cmpuint(count_lines(reader, &error), ==, 0);
        g_assert_no_error(error);
        g_assert_cmpfloat(line_reader_progress(reader), ==, 1);
    }
}

static void assert_stops(LineReader *owned, size_t lines, const char *message)
{
    g_autoptr(LineReader) reader = owned;
    g_autoptr(GError) error = nullptr;
    g_assert_cmpuint(count_lines(reader, &error), ==, lines);
    assert_message(error, message);
}

static void test_a_damaged_file_never_passes_for_a_short_one()
{
    g_autofree char *endless = g_strnfill(LINE_LENGTH_MAX + 1, 'x');
    assert_stops(reader_of("a\nb\nc", 5, true, 4), 2, "*:3: the compressed data is damaged*");
    assert_stops(reader_of("a\nb\0\n", 5, false, 0), 1, "*:2: a NUL byte*");
    assert_stops(reader_of(endless, LINE_LENGTH_MAX + 1, true, 0), 0, "*:1: the line is longer*");
    assert_stops(line_reader_open("/", nullptr), 0, "/:1: *");
}

static void test_json_lines_place_faults()
{
    const char *text = "{\"cpus\": 1}\n{\"cpus\": 1, \"cpus\": 2}\n";
    g_autoptr(LineReader) reader = reader_of(text, strlen(text), false, 0);
    g_autoptr(GError) error = nullptr;
    Line line;
    g_assert_true(line_reader_next(reader, &line));
    g_autoptr(json_t) first = json_line_parse(reader, &line, &error);
    g_assert_cmpint(json_integer_value(json_object_get(first, "cpus")), ==, 1);
    g_assert_true(line_reader_next(reader, &line));
    g_assert_null(json_line_parse(reader, &line, &error));
    assert_message(error, "*:2:18: duplicate object key*");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, nullptr);
    g_test_add_func("/lines/lines-are-the-same-however-the-file-is-saved",
                    test_lines_are_the_same_however_the_file_is_saved);
    g_test_add_func("/lines/a-damaged-file-never-passes-for-a-short-one",
                    test_a_damaged_file_never_passes_for_a_short_one);
    g_test_add_func("/lines/json-lines-place-faults", test_json_lines_place_faults);
    return g_test_run();
}
