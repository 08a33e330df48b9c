#pragma once

// Each entry header includes this first. It reports with a failing #include, because that ends the compilation:
// after an #error, hundreds of others would bury the message.

#include <version>

#if !defined(_GLIBCXX_RELEASE) || _GLIBCXX_RELEASE < 16
#include "runnel: GCC 16 or newer is needed, or clang with its libstdc++"
#elif __cplusplus < 202302L
#include "runnel: C++23 is needed, so compile with -std=c++23"
#endif
