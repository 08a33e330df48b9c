#pragma once

// Named time zones, for cron schedules. It needs cctz: link runnel::zones, or runnel::host.

#include "runnel/backends/cctz_zones.hpp"
