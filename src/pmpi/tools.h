/* Finding the profiling tools that stand between the program and the host. */
#ifndef FS_PMPI_TOOLS_H
#define FS_PMPI_TOOLS_H

/* A tool's definition of `symbol`, or null. */
void *fs_tool_for(const char *symbol);

/* The path of a tool that would take our handles past us to the host, or null. */
const char *fs_bypassing_tool(void);

#endif
