#include <string.h>

#include "corpus.h"
#include "frames.h"
#include "layout/reduce.h"
#include "rma/core/protocol.h"

static char input[1024];
static size_t used;

/* A frame of one record, whose body starts with `bytes` of `body`. */
static void add(fs_record_t record, const void *body, size_t bytes)
{
    uint16_t length = sizeof record + fs_align_up(fs_record_body_bytes(&record), 8);
    memcpy(input + used, &length, sizeof length);
    char *at = mempcpy(input + used + sizeof length, &record, sizeof record);
    if (body)
        memcpy(at, body, bytes);
    used += sizeof length + length;
}

static void write_seed(const char *folder, int flags, uint8_t kind, const farside_type_t *type)
{
    memset(input, 1, sizeof input);
    input[0] = (char)flags;
    used = 1;
    fs_record_t record = {kind, FARSIDE_OP_SUM, FARSIDE_ELEMENT_INT64, .value = 1};
    if (fs_record_has_data(kind)) {
        record.bytes = kind == FS_RECORD_COMPARE_AND_SWAP ? 8 : 16;
        record.value = flags & INPUT_DYNAMIC ? EXPOSED_ADDRESS + EXPOSED_BYTES / 2 - 8 : 8;
    } else if (kind == FS_RECORD_REPLY || kind == FS_RECORD_ERROR) {
        record.bytes = ASKED_BYTES;
    } else if (kind == FS_RECORD_BIND) {
        record.bytes = sizeof(fs_binding_t);
    }
    add(record, NULL, 0);
    size_t bytes;
    const void *encoding = fs_type_encoding(type, &bytes);
    add((fs_record_t){FS_RECORD_TYPE, .slot = 1, .bytes = bytes, .value = bytes}, encoding, bytes);
    record.slot = 1;
    add(record, &(fs_placement_t){2, 8}, fs_record_has_data(kind) ? sizeof(fs_placement_t) : 0);
    add((fs_record_t){.kind = FS_RECORD_FLUSH}, NULL, 0);
    corpus_add(folder, input, used);
}

int main(int argc, char **argv)
{
    farside_type_t *type;
    if (argc != 2 || farside_type_vector(3, 1, 16, FARSIDE_TYPE(INT64), &type) != FARSIDE_OK) {
        fprintf(stderr, "usage: %s FOLDER\n", argv[0]);
        return EXIT_FAILURE;
    }
    for (int flags = 0; flags < 2 * INPUT_POSTED; flags++)
        for (int kind = 0; kind < FS_RECORD_KINDS; kind++)
            write_seed(argv[1], flags, kind, type);
    farside_type_free(type);
    return EXIT_SUCCESS;
}
