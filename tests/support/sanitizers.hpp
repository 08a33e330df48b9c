#pragma once

// Defines RUNNEL_SANITIZED in a build with AddressSanitizer or ThreadSanitizer.

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define RUNNEL_SANITIZED
#elif defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define RUNNEL_SANITIZED
#endif
#endif
