#pragma once

// A project for the tests of the command line, and a way to run its commands.

#include "price_watch.hpp"
#include "support/host.hpp"
#include "visits.hpp"

namespace tests {

/// A program's commands, on a data folder of their own.
class Cli {
 public:
  using Arguments = std::vector<std::string>;

  explicit Cli(const Program& program) : program_(program) {}

  Ran operator()(const Arguments& arguments, Launch launch = {}) const {
    return run(program_, with_data(arguments), std::move(launch));
  }

  /// The first line that a command prints. Throws if it fails.
  [[nodiscard]] rn::Value value(const Arguments& arguments, Launch launch = {}) const {
    const auto ran = (*this)(arguments, std::move(launch));
    if (ran.code != 0) throw std::runtime_error("the command failed: " + ran.err);
    return ran.lines().at(0);
  }

  [[nodiscard]] std::unique_ptr<Process> start(const Arguments& arguments, Launch launch = {}) const {
    return std::make_unique<Process>(program_, with_data(arguments), std::move(launch));
  }

  /// Returns once it is ready.
  [[nodiscard]] std::unique_ptr<Process> serve(Arguments arguments = {}, Launch launch = {}) const {
    arguments.insert(arguments.begin(), {"serve", "--listen", "127.0.0.1:0"});
    auto server = start(arguments, std::move(launch));
    server->port();
    return server;
  }

  [[nodiscard]] std::string data() const { return folder / "data"; }

  TempFolder folder;

 private:
  [[nodiscard]] Arguments with_data(Arguments arguments) const {
    arguments.insert(arguments.begin(), {"--data", data()});
    return arguments;
  }

  const Program& program_;
};

inline Received post(int port, const std::string& url, const rn::Body& body = {}) {
  return Client(port).request({.method = "POST", .url = url, .body = body});
}

namespace depot {

/// Emits twice on each tick, and logs its hooks.
struct Ticker : rn::Source<> {
  static constexpr rn::Meta meta{.key = "ticker", .name = "Ticker", .version = "1.0.0"};

  rn::Timer timer{this, "timer", {.interval = 24h}};
  rn::DatabaseService db{this, "db"};
  rn::DataStore switches{this, "switches"};

  void deploy() override { log("hook deploy"); }
  void activate() override { log("hook activate"); }
  void deactivate() override { log("hook deactivate"); }

  void run(const rn::TimerEvent& /*tick*/) {
    if (switches.has("broken")) throw std::runtime_error("out of\norder");
    const auto count = db.get("count").value_or(0) + 1;
    db.set("count", count);
    for (const auto* half : {"tick", "tock"}) emit({{half, count}});
  }
};

/// Gives back its props.
struct Echo : rn::Action<> {
  static constexpr rn::Meta meta{.key = "echo", .name = "Echo", .version = "1.0.0"};

  rn::Prop<std::string> text{this, "text", {.default_value = "default", .env = "RUNNEL_TEST_TEXT"}};
  rn::Prop<std::optional<std::vector<int>>> sizes{this, "sizes"};
  rn::Prop<std::optional<rn::Secret>> key{this, "key"};
  rn::Prop<std::optional<std::string>> shelf{this, "shelf", {.load_options = [](const rn::OptionQuery& query) {
                                               return rn::OptionPage{{{query.search, query.page}}, query.context};
                                             }}};

  rn::Value run(rn::Step& step) override {
    if (*key) throw std::runtime_error("refused " + (*key)->reveal());
    log("first\nsecond");
    step.exports["event"] = step.steps["trigger"]["event"];
    step.summary = "Echoed";
    return {{"text", *text}, {"sizes", *sizes}};
  }
};

inline const Program program("depot", [](int argc, char** argv) {
  const auto count = [](rn::Step& step) {
    const auto totals = step.store("totals");
    totals.set("orders", totals.get("orders").value_or(0) + 1);
    return step.steps["trigger"]["event"];
  };
  const auto ship = [](rn::Step& step) {
    if (step.store("switches").has("broken")) throw std::runtime_error("no van");
  };
  rn::Project project;
  project.source<examples::Visits>("visits");
  project.source<Ticker>("ticker");
  project.action<Echo>("echo");
  project.action<Echo>("coded", {{"text", "code"}});
  project.action<examples::PriceWatch>("price-watch");
  project.workflow("orders")
      .on(rn::webhook())
      .step("count", count, {.stores = {"totals"}})
      .step("ship", ship, {.stores = {"switches"}});
  return rn::cli(project, argc, argv);
});

}  // namespace depot
}  // namespace tests
