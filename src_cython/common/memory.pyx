"""The owner of a kernel's raw memory."""

cimport cython
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.string cimport memset


@cython.final
cdef class Memory:
    """Bytes that are freed with this object. Python allocates them, so tracemalloc sees them."""

    def __dealloc__(self):
        PyMem_Free(self.data)

    cdef char *reserve(self, size_t size) except NULL nogil:
        """At least `size` bytes, of no set content. Earlier pointers into it become invalid."""
        if size > self.size or self.data == NULL:
            with gil:
                PyMem_Free(self.data)
                self.data = <char *>PyMem_Malloc(size)
                self.size = size
                if self.data == NULL:
                    raise MemoryError(f"A kernel could not allocate {size:,} bytes.")
        return self.data

    cdef char *filled(self, size_t size, int byte) except NULL nogil:
        """As `reserve`, with each of them set to `byte`."""
        return <char *>memset(self.reserve(size), byte, size)
