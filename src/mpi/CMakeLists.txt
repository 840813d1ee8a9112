# These depend on the host's mpi.h, so each integration compiles them for itself.
set(sources darray.c datatype.c decode.c error.c hints.c notify.c operation.c optional.c
            polling.c predefined.c window.c)
list(TRANSFORM sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
set_property(GLOBAL PROPERTY FARSIDE_MPI_SOURCES ${sources})
