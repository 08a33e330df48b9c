#pragma once

// Defines RUNNEL_SANITIZED in a build with AddressSanitizer or ThreadSanitizer.

#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define RUNNEL_SANITIZED
#endif
