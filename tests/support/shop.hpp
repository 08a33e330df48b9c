#pragma once

// A small project with one deployment of each kind, for tests of the admin API and the inspector.

#include <stdexcept>

#include "support/host.hpp"

namespace tests::shop {

inline const std::string api_key = "key-of-the-shop";

/// Emits the body of each request, `copies` times. It fails for a body with `fail`, until its state has `fixed`.
struct Orders : rn::Source<> {
  static constexpr rn::Meta meta{.key = "orders", .name = "Orders", .version = "1.0.0"};

  rn::HttpInterface http{this, "http"};
  rn::DatabaseService db{this, "db"};
  rn::Prop<rn::Secret> key{this, "apiKey"};

  void run(const rn::HttpEvent& event) {
    if (event.body["fail"].truthy() && !db.has("fixed")) throw std::runtime_error(event.body["fail"].str());
    for (auto copies = event.body["copies"].value_or(1); copies > 0; --copies)
      emit(event.body, {.summary = event.body["note"]});
  }
};

struct Quote : rn::Action<> {
  static constexpr rn::Meta meta{.key = "quote", .name = "Quote", .version = "1.0.0"};

  rn::Prop<std::string> currency{this, "currency"};

  rn::Value run(rn::Step& step) override {
    step.summary = "Quoted in " + *currency;
    return step.steps["trigger"]["event"];
  }
};

/// `ship` emits its request, and then fails until the store `courier` has the key `open`.
inline rn::Project project() {
  rn::Project project;
  project.source<Orders>("orders", {{"apiKey", api_key}}).action<Quote>("quote");
  project.workflow("ship")
      .on(rn::webhook())
      .step("pack",
            [](rn::Step& step) {
              step.log("packed one box");
              step.exports["parcel"] = step.steps["trigger"]["event"]["body"];
              step.emit(step.steps["trigger"]["event"]);
            })
      .step("book",
            [](rn::Step& step) {
              if (step.store("courier").has("open")) return;
              throw std::runtime_error("the courier is closed" + step.steps["pack"]["parcel"]["note"].str());
            },
            {.stores = {"courier"}});
  project.workflow("report").on(rn::every(24h)).step("sum", [](rn::Step& /*step*/) {});
  return project;
}

/// What the API gives for `/v1/deployments/` and `path`.
inline rn::Value show(const TestHost& host, const std::string& path) {
  return host.api("GET", "/v1/deployments/" + path).json();
}

/// Waits until the newest run of `ship` has `status`, and gives it with its steps.
inline rn::Value shipment(const TestHost& host, const std::string& status) {
  rn::Value run;
  REQUIRE(eventually([&] { return (run = show(host, "ship/runs")["data"][0])["status"] == status; }));
  return show(host, "ship/runs/" + run["id"].str());
}

}  // namespace tests::shop
