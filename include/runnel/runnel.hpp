#pragma once

// All that a component needs. It depends on nlohmann/json alone.

#include "runnel/core/toolchain.hpp"

#include "runnel/component/action.hpp"
#include "runnel/component/app.hpp"
#include "runnel/component/interfaces.hpp"
#include "runnel/component/project.hpp"
#include "runnel/component/prop.hpp"
#include "runnel/component/source.hpp"
#include "runnel/component/state.hpp"
#include "runnel/component/workflow.hpp"

namespace runnel {

/// `using namespace runnel::literals` gives `5min` and `30s`.
namespace literals = std::chrono_literals;

}  // namespace runnel
