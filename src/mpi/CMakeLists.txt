# These depend on the host's mpi.h, so each integration compiles them for itself.
set(sources admission.c context.c cuda_use.c darray.c datatype.c decode.c error.c hardware.c hints.c
            notify.c notify_fortran.c operation.c optional.c polling.c predefined.c settings.c
            window.c)
list(TRANSFORM sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
set_property(GLOBAL PROPERTY FARSIDE_MPI_SOURCES ${sources})

# What the rest asks of a host, for those that are reached through MPI's public calls.
set(sources comm.c contents.c libraries.c types.c)
list(TRANSFORM sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/portable/)
set_property(GLOBAL PROPERTY FARSIDE_MPI_PORTABLE_SOURCES ${sources})

# FARSIDE_REPORT, for a host that feeds the meter. It needs the portable sources.
set(sources figures.c gather.c meter.c)
list(TRANSFORM sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/report/)
set_property(GLOBAL PROPERTY FARSIDE_MPI_REPORT_SOURCES ${sources})
