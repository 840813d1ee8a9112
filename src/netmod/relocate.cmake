# Copies the cached installation of MPICH from FROM to PREFIX, and makes it work there.

set(placeholder /farside-mpich-prefix)
file(COPY ${FROM}/ DESTINATION ${PREFIX})

foreach(name bin/mpicc bin/mpicxx bin/mpifort lib/pkgconfig/mpich.pc)
  file(READ ${FROM}/${name} text)
  string(REPLACE ${placeholder} ${PREFIX} text "${text}")
  file(WRITE ${PREFIX}/${name} "${text}")
endforeach()

foreach(library libmpifort libmpicxx)
  file(REAL_PATH ${PREFIX}/lib/${library}.so file)
  file(RPATH_SET FILE ${file} NEW_RPATH "$ORIGIN")
endforeach()

# The names that Debian gives the libraries: programs built there run here without rebuilding.
foreach(part "" fort cxx)
  file(CREATE_LINK libmpi${part}.so ${PREFIX}/lib/libmpich${part}.so.12 SYMBOLIC)
endforeach()

if(HYDRA)
  foreach(name mpiexec mpirun)
    file(WRITE ${PREFIX}/bin/${name} "#!/bin/sh\nexec '${HYDRA}' \"$@\"\n")
    file(CHMOD ${PREFIX}/bin/${name} PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ
         GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
  endforeach()
endif()
