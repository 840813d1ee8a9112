#include "corpus.h"
#include "model.h"

int main(int argc, char **argv)
{
    if (argc != 2) {
        fprintf(stderr, "usage: %s FOLDER\n", argv[0]);
        return EXIT_FAILURE;
    }
    uint64_t seed = 1;
    for (int i = 0; i < 200; i++) {
        model_t model = model_random(&seed, FARSIDE_ELEMENT_MIXED, i % 4);
        size_t bytes;
        const void *encoding = fs_type_encoding(model.type, &bytes);
        corpus_add(argv[1], encoding, bytes);
        model_free(&model);
    }
    return EXIT_SUCCESS;
}
