# cmake -DNM=PROGRAM -DOBJECTS=LIST -DOUTPUT=FILE [-DLINKS_MPI=ON] -P Imports.cmake
# Writes the stand-ins for what the objects use of MPI, UCX and hwloc; see mpi/portable/libraries.h.

cmake_minimum_required(VERSION 3.22)

function(list_symbols result option)
  execute_process(COMMAND ${NM} -P -g ${option} ${OBJECTS} OUTPUT_VARIABLE listing
                  COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL "\n[A-Za-z0-9_]+ " names "${listing}")
  list(TRANSFORM names STRIP)
  list(REMOVE_DUPLICATES names)
  set(${result} ${names} PARENT_SCOPE)
endfunction()

list_symbols(undefined --undefined-only)
list_symbols(defined --defined-only)
list(REMOVE_ITEM undefined ${defined})

# add_imports(LIST PATTERN DEFINITION ADDRESS): the last two have @name@ for each symbol.
function(add_imports list pattern definition address)
  list(FILTER undefined INCLUDE REGEX "${pattern}")
  set(rows "")
  foreach(name IN LISTS undefined)
    string(CONFIGURE "${definition}\n" line)
    string(APPEND text "${line}")
    string(CONFIGURE "    {\"@name@\", &${address}},\n" line)
    string(APPEND rows "${line}")
  endforeach()
  set(text "${text}const fs_import_t fs_${list}_imports[] = {\n${rows}    {0}};\n\n" PARENT_SCOPE)
endfunction()

set(text "#include \"mpi/portable/libraries.h\"\n\n")
set(function "FS_IMPORT_FUNCTION(@name@)" "address_of_@name@")
if(NOT LINKS_MPI)
  add_imports(mpi "^(PMPI|OMPI_C)_" ${function})
  add_imports(handle "^ompi_" "void *@name@;" "@name@")
endif()
add_imports(ucx "^uc[mpst]_" ${function})
add_imports(hwloc "^hwloc_" ${function})
file(WRITE ${OUTPUT} "${text}")
