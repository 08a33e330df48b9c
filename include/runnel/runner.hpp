#pragma once

// Components, and the means to run them in memory: no thread, socket or file. It depends on nlohmann/json alone.

#include "runnel/core/toolchain.hpp"

#include "runnel/runnel.hpp"
#include "runnel/testing/runner.hpp"
#include "runnel/testing/sandbox.hpp"
