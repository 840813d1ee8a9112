/* More than a thread's usual stack, as Fortran's THREADPRIVATE arrays can be. */
_Thread_local char large_thread_local[20 << 20];
