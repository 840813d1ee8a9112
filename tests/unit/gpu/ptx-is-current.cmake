# kernel.ptx records the hash of the sources that it was made from.
file(READ ${FOLDER}/job.h header)
file(READ ${FOLDER}/kernel.c source)
string(SHA256 hash "${header}${source}")
file(STRINGS ${FOLDER}/kernel.ptx recorded REGEX "^// Sources: ${hash}$")
if(NOT recorded)
  message(FATAL_ERROR "kernel.ptx is older than its sources: run gpu/kernel/update-ptx.sh")
endif()
