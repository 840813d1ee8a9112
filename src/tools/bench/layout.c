#include "layout.h"

#include <stdlib.h>
#include <string.h>

enum { GAP_MARK = 0xa5, WORD = sizeof(uint64_t) };

layout_t layout_create(const options_t *options, layout_kind_t kind, int64_t bytes,
                       farside_element_t element)
{
    const farside_type_t *inner = farside_type_of(element);
    farside_type_info_t info = {.struct_size = sizeof info};
    must(farside_type_query(inner, &info));
    if (kind == LAYOUT_CONTIGUOUS)
        return (layout_t){.blocks = 1,
                          .block = bytes,
                          .extent = bytes,
                          .count = bytes / info.size,
                          .type = inner};

    layout_t layout = {.blocks = bytes / options->block,
                       .block = options->block,
                       .stride = options->stride * options->block,
                       .extent = options->stride * bytes,
                       .count = 1};
    int64_t length = layout.block / info.size;
    if (kind == LAYOUT_STRIDED) {
        must(farside_type_vector(layout.blocks, length, layout.stride, inner, &layout.derived));
    } else {
        /* Each block takes a random place within its stride. */
        layout.offsets = allocate((size_t)layout.blocks, sizeof *layout.offsets);
        for (int64_t i = 0; i < layout.blocks; i++) {
            uint64_t place = scramble((uint64_t)i + 1) % (uint64_t)options->stride;
            layout.offsets[i] = i * layout.stride + (int64_t)place * layout.block;
        }
        must(farside_type_indexed_block(layout.blocks, length, layout.offsets, inner,
                                        &layout.derived));
    }
    layout.type = layout.derived;
    return layout;
}

void layout_destroy(layout_t *layout)
{
    must(farside_type_free(layout->derived));
    free(layout->offsets);
}

static inline uint64_t content_word(content_t content, int64_t index)
{
    uint64_t word = scramble(((uint64_t)content.seed << 48) + (uint64_t)index + 1);
    if (content.doubles) {
        double number = (double)((int64_t)(word % 1024 + 1) * content.multiple);
        memcpy(&word, &number, sizeof word);
    }
    return word;
}

static unsigned char content_byte(content_t content, int64_t position)
{
    uint64_t word = content_word(content, position / WORD);
    return ((const unsigned char *)&word)[position % WORD];
}

static void write_run(char *run, int64_t bytes, content_t content, int64_t position)
{
    int64_t i = 0;
    for (; position % WORD == 0 && i + WORD <= bytes; i += WORD) {
        uint64_t word = content_word(content, (position + i) / WORD);
        memcpy(run + i, &word, WORD);
    }
    for (; i < bytes; i++)
        run[i] = (char)content_byte(content, position + i);
}

/* How many bytes at the start of a run are right. */
static int64_t match_run(const char *run, int64_t bytes, content_t content, int64_t position)
{
    int64_t i = 0;
    for (; position % WORD == 0 && i + WORD <= bytes; i += WORD) {
        uint64_t word = content_word(content, (position + i) / WORD);
        if (memcmp(run + i, &word, WORD) != 0)
            break;
    }
    while (i < bytes && (unsigned char)run[i] == content_byte(content, position + i))
        i++;
    return i;
}

static int64_t match_gap(const char *gap, int64_t bytes)
{
    int64_t i = 0;
    while (i < bytes && (unsigned char)gap[i] == GAP_MARK)
        i++;
    return i;
}

void messages_fill(const bench_t *bench, messages_t messages, content_t content)
{
    const layout_t *layout = messages.layout;
    char *contents = buffer_map(bench, messages.buffer);
    for (int64_t message = messages.first; message < messages.last; message++) {
        char *start = contents + message * layout->extent;
        memset(start, GAP_MARK, (size_t)layout->extent);
        for (int64_t i = 0; i < layout->blocks; i++)
            write_run(start + layout_offset(layout, i), layout->block, content,
                      (message * layout->blocks + i) * layout->block);
    }
    buffer_unmap(bench, messages.buffer, contents, true);
}

/* The offset of the first wrong byte in one message; its extent if there is none. */
static int64_t match_message(const char *start, const layout_t *layout, content_t content,
                             int64_t position)
{
    int64_t at = 0;
    for (int64_t i = 0; i < layout->blocks; i++, position += layout->block) {
        int64_t offset = layout_offset(layout, i);
        at += match_gap(start + at, offset - at);
        if (at == offset)
            at += match_run(start + at, layout->block, content, position);
        if (at != offset + layout->block)
            return at;
    }
    return at + match_gap(start + at, layout->extent - at);
}

void messages_check(const bench_t *bench, messages_t messages, content_t content, const char *what)
{
    const layout_t *layout = messages.layout;
    int64_t bytes = layout->blocks * layout->block;
    char *contents = buffer_map(bench, messages.buffer);
    for (int64_t message = messages.first; message < messages.last; message++) {
        int64_t at =
            match_message(contents + message * layout->extent, layout, content, message * bytes);
        if (at != layout->extent)
            die(EXIT_FAILURE,
                "WRONG DATA on rank %d: in %s, at offset %lld of message %lld (of %lld bytes)",
                bench->rank, what, (long long)at, (long long)message, (long long)bytes);
    }
    buffer_unmap(bench, messages.buffer, contents, false);
}
