#pragma once

#include <chrono>

#include <runnel/runnel.hpp>

#include "post_to_chat.hpp"
#include "price_watch.hpp"

namespace examples {

namespace rn = runnel;
using namespace std::chrono_literals;

/// Checks a price every six hours, and posts to chat only when it has dropped.
/// If the chat service is down, only the post is tried again, so the lookup is not paid for twice.
inline void add_price_alerts(rn::Project& project) {
  project.workflow("price-alerts")
      .on(rn::every(6h))
      .step<PriceWatch>("watch")
      .only_if([](const rn::Value& steps) { return steps["watch"]["alert"].truthy(); })
      .step<PostToChat>("post",
                        {{"text",
                          "{{steps.watch.alert.asin}} fell {{steps.watch.alert.dropPct}}%, "
                          "from {{steps.watch.alert.from}} to {{steps.watch.alert.to}}"}},
                        {.retry = rn::StepRetry::persistent()});
}

}  // namespace examples
