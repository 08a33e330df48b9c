#pragma once

// `Sandbox`, `Host` and `cli` are declared in a header and defined in the .inl file beside it. Usually the header
// includes that file. With RUNNEL_PRECOMPILED, which the CMake option of that name defines, a static library does.

#ifdef RUNNEL_PRECOMPILED
#define RUNNEL_INLINE
#else
#define RUNNEL_INLINE inline
#endif
