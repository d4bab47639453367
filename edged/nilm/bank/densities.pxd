from libc cimport math

cpdef double student(double miss, double variance) noexcept
cpdef double logistic(double value) noexcept
cpdef double at_least(double surplus, double variance) noexcept
cpdef double clip(double value, double low, double high) noexcept
