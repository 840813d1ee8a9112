#include "layout/element.h"

#define BYTES(NAME, text, packed, padded) [FARSIDE_ELEMENT_##NAME] = (packed),
#define TEXT(NAME, text, packed, padded) [FARSIDE_ELEMENT_##NAME] = (text),

const uint8_t fs_element_bytes[FS_ELEMENT_COUNT] = {FS_ELEMENTS(BYTES)};

const char *fs_element_name(farside_element_t element)
{
    static const char *const names[FS_ELEMENT_COUNT] = {"mixed elements", FS_ELEMENTS(TEXT)};
    return (unsigned)element < FS_ELEMENT_COUNT ? names[element] : "an unknown element";
}

const char *fs_op_name(farside_op_t op)
{
    static const char *const names[FS_OP_COUNT] = {
        "sum",  "prod", "min",  "max",    "land",   "lor",     "lxor",
        "band", "bor",  "bxor", "minloc", "maxloc", "replace", "no-op",
    };
    return (unsigned)op < FS_OP_COUNT ? names[op] : "an unknown operation";
}
