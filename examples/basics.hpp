#pragma once

#include <runnel/runnel.hpp>

#include "counter.hpp"
#include "nested_state.hpp"
#include "pagination.hpp"
#include "price_watch.hpp"
#include "rate_limiter.hpp"
#include "responses.hpp"
#include "routing.hpp"
#include "seen_ids.hpp"
#include "stored_config.hpp"
#include "visits.hpp"

namespace examples {

/// Adds each of the basic examples under its key. The price watch needs `SELLERMAGNET_API_KEY` to run.
inline void add_basics(rn::Project& project) {
  project.source<Visits>("visits");
  project.source<Counter>("counter");
  project.source<NestedState>("nested-state");
  project.source<Pagination>("pagination");
  project.source<SeenIds>("seen-ids");
  project.source<StoredConfig>("stored-config");
  project.source<Responses>("responses");
  project.source<Routing>("routing");
  project.source<RateLimiter>("rate-limiter");
  project.action<PriceWatch>("price-watch");
}

}  // namespace examples
