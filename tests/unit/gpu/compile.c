/* A real hiprtc compiles the embedded kernel. That needs no device when it is told the target. */
#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "gpu/hip_compile.h"
#include "runtime.h"

int main(int argc, char **argv)
{
    if (argc != 3) {
        fprintf(stderr, "usage: %s LIBAMDHIP64 TARGET_OPTION\n", argv[0]);
        return 2;
    }
    const char *obstacle = runtime_load(argv[1]);
    int version = 0;
    char *image = NULL;
    if (obstacle || RUNTIME_CALL("hipRuntimeGetVersion", (int *))(&version) != 0 ||
        fs_hip_compile(runtime.library, version / 10000000, argv[2], &image) != FARSIDE_OK) {
        fprintf(stderr, "%s\n", obstacle ? obstacle : farside_last_error());
        return EXIT_FAILURE;
    }
    Elf64_Ehdr header;
    memcpy(&header, image, sizeof header);
    bool is_kernel = memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 &&
                     header.e_machine == EM_AMDGPU &&
                     memmem(image, header.e_shoff, "fs_kernel.kd", sizeof "fs_kernel.kd");
    printf("HIP %d made %s\n", version, is_kernel ? "the kernel" : "something else");
    free(image);
    return is_kernel ? EXIT_SUCCESS : EXIT_FAILURE;
}
