#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <initializer_list>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "runnel/engine/engine.hpp"
#include "runnel/services/memory_storage.hpp"
#include "runnel/testing/agenda.hpp"
#include "runnel/testing/fake_api.hpp"
#include "runnel/testing/virtual_clock.hpp"

namespace runnel {

/// The environment variables that props read.
struct Variables {
  using Map = std::map<std::string, std::string>;

  /// Those of the process.
  Variables() = default;
  Variables(Map map)
      : read([all = std::move(map)](const std::string& name) {
          return all.contains(name) ? std::optional(all.at(name)) : std::nullopt;
        }) {}
  Variables(std::initializer_list<Map::value_type> list) : Variables(Map(list)) {}

  Environment read = process_environment;
};

struct SandboxOptions {
  Time start = std::chrono::sys_days(std::chrono::year(2027) / 1 / 1);
  Variables environment{};  ///< As in `{{"API_KEY", "test"}}`, in place of the process's.
  std::string public_url = "https://sandbox.test";
  Limits limits{};
  Retention retention{};
  std::shared_ptr<detail::Storage> storage{};  ///< For Runnel's own tests.
};

/// One in-memory world: storage, a clock that only you move, and a fake API, around the engine that the host runs.
///
/// A call that runs something also runs all that follows from it and is due, workflows included. It then rethrows
/// the first failure, so that a test cannot pass by ignoring one. A failure that a workflow will retry is none yet.
class Sandbox {
  detail::VirtualClock clock_;

 public:
  explicit Sandbox(SandboxOptions options = {})
      : clock_(options.start),
        api(clock_),
        storage_(options.storage ? options.storage
                                 : std::make_shared<detail::MemoryStorage>(detail::MemoryStorage::Threads::one)),
        world_{.storage = *storage_,
               .clock = clock_,
               .transport = api,
               .observer = agenda_,
               .environment = std::move(options.environment.read),
               .limits = options.limits,
               .retention = options.retention,
               .judge = {options.limits.json_depth},
               .address = {options.public_url},
               .full_outcomes = true} {}

  FakeApi api;

  [[nodiscard]] Time now() const { return clock_.now(); }

  /// Starts `project` as `serve` would, in place of any earlier one: it checks the props and runs the hooks.
  /// `config` is `{"NAME": {"prop": value}}`. What is stored stays, so this also stands for a new binary.
  void deploy(const Project& project, const Value& config = {}) {
    for (const auto& definition : project_.definitions()) engine_.drop(definition.name);
    engine_.add(project, detail::Settings(config));
    project_ = project;
    config_ = config;
    for (const auto& definition : project.definitions()) install(definition.name);
    catch_up();
  }

  /// Stops, lets `downtime` pass with nothing running, and starts the same program again.
  void restart(Duration downtime = {}) {
    clock_.sleep(downtime);
    for (const auto& name : runners_) install(name);
    deploy(Project(project_), config_);
  }

  /// Moves the clock, and fires in order all that falls due up to and including its end.
  void advance(Duration duration) {
    const auto end = now() + duration;
    agenda_.finishing([&] { agenda_.run_until(end, [] { return false; }); });
  }

  /// Sets the wall clock, forwards or backwards, without any time passing.
  void set_clock(Time time) {
    clock_.set(time);
    for (const auto& [name, deployment] : engine_.deployments()) agenda_.woken(name);
    catch_up();
  }

  /// Sends a request to `/NAME/…`, or to a whole URL that an endpoint or a resume link gave.
  Outcome request(Request request) {
    auto raw = to_wire(std::move(request));
    const auto* deployment = engine_.find(detail::split_target(raw.target).first);
    Outcome outcome;
    agenda_.finishing([&] {
      outcome = engine_.conclude(engine_.receive(std::move(raw)));
      agenda_.note_failure(outcome.exception);
      if (deployment == nullptr) return;
      if (!outcome.response) outcome.response = await_reply(*deployment, outcome.run_id);
      outcome = with_workflow_result(*deployment, std::move(outcome));
      agenda_.finished(deployment->name, outcome);
    });
    return outcome;
  }

  /// One run, as the `run` command makes it.
  Outcome run(std::string_view name, const Value& event = {}) {
    return running(name, [&](const auto& deployment) { return engine_.trigger(deployment, event); });
  }

  Outcome replay(std::string_view name, std::string_view run_id, Replay mode = Replay::resume) {
    return running(name, [&](const auto& deployment) { return engine_.replay(deployment, run_id, mode); });
  }

  void replay_failed(std::string_view name, Replay mode = Replay::resume) {
    agenda_.finishing([&] { engine_.replay_failed(engine_.at(name), mode, [](std::string_view, const Outcome&) {}); });
  }

  void pause(std::string_view name) {
    agenda_.finishing([&] { engine_.set_paused(engine_.at(name), true); });
  }
  void resume(std::string_view name) {
    agenda_.finishing([&] { engine_.set_paused(engine_.at(name), false); });
  }
  void remove(const std::string& name) {
    agenda_.finishing([&] { engine_.remove(name); });
  }

  /// Deletes what is past its retention. A host does so by itself; a sandbox keeps everything until you ask.
  void prune() { engine_.prune(); }

  [[nodiscard]] StoreView store(std::string name) {
    return {std::make_shared<detail::DirectState>(world_, "", true), std::move(name)};
  }
  [[nodiscard]] StoreView db(std::string_view name) {
    return {std::make_shared<detail::DirectState>(world_, engine_.at(name).name, true), ""};
  }

  /// All that are kept, oldest first.
  [[nodiscard]] std::vector<Event> events(std::string_view name) {
    std::vector<Event> events;
    detail::History history(world_, engine_.at(name).name);
    for (auto page = history.events({}, everything); !page.empty();
         page = history.events(events.back().seq, everything)) {
      for (const auto& event : page) events.push_back(Event::from(event));
    }
    return events;
  }

  /// The stored runs, oldest first, each as `runs NAME ID` prints it.
  [[nodiscard]] std::vector<Value> runs(std::string_view name) {
    detail::History history(world_, engine_.at(name).name);
    auto runs = history.runs({}, everything);
    std::reverse(runs.begin(), runs.end());
    for (auto& run : runs) run = history.run(run["id"].str());
    return runs;
  }

  /// What the deployment's latest run did, even if it threw.
  [[nodiscard]] const Outcome& last(const std::string& name) const {
    if (const auto* outcome = agenda_.last(name)) return *outcome;
    throw Error(detail::cat("\"", name, "\" has not run yet"));
  }

  /// As the `describe` and `options` commands print them.
  [[nodiscard]] Value describe(std::string_view name) const { return detail::describe(engine_.at(name)); }
  [[nodiscard]] Value options(std::string_view name, std::string_view prop, const OptionQuery& query = {}) {
    return detail::load_options(world_, engine_.at(name), prop, query);
  }

 private:
  template <class C>
  friend class Runner;

  static constexpr auto everything = std::numeric_limits<std::size_t>::max();

  /// Adds a runner's component. One of the same key that is still there keeps its name, and so its state.
  std::string attach(const detail::ComponentType& type, const Value& props) {
    std::string key(type.meta.key);
    std::replace_if(key.begin(), key.end(), [](char c) { return !detail::is_alphanumeric(c) && c != '_'; }, '-');
    auto name = key;
    for (int number = 2; engine_.find(name) != nullptr; ++number) name = detail::cat(key, '-', number);
    engine_.add_component({.name = name, .type = type, .props = props});
    install(name);
    return *runners_.insert(name).first;
  }

  void detach(const std::string& name) {
    engine_.drop(name);
    runners_.erase(name);
  }

  void install(const std::string& name) {
    engine_.install(name);
    agenda_.woken(name);
  }

  void catch_up() {
    agenda_.finishing([] {});
  }

  template <class Start>
  Outcome running(std::string_view name, const Start& start) {
    const auto& deployment = engine_.at(name);
    Outcome outcome;
    agenda_.finishing([&] { outcome = with_workflow_result(deployment, start(deployment)); });
    return outcome;
  }

  /// For a workflow, the outcome of queueing a run is replaced by that of the run, if it ends without waiting.
  Outcome with_workflow_result(const detail::Deployment& deployment, Outcome queued) {
    if (!deployment.workflow) return queued;
    agenda_.run_what_is_due();
    const auto* last = agenda_.last(deployment.name);
    if (last == nullptr || last->run_id != queued.run_id) return queued;
    auto ended = *last;
    ended.response = std::move(queued.response);
    return ended;
  }

  /// Time passes while the caller waits, as for a retry or a throttle.
  Response await_reply(const detail::Deployment& workflow, const std::string& run_id) {
    std::optional<Response> response;
    agenda_.run_until(now() + workflow.request_limit().length,
                      [&] { return (response = engine_.reply(workflow, run_id)).has_value(); });
    return response.value_or(detail::error_response(504, "the run did not answer in time", run_id));
  }

  [[nodiscard]] detail::RawRequest to_wire(Request request) const {
    if (request.url.starts_with(world_.address.url)) request.url.erase(0, world_.address.url.size());
    detail::RawRequest raw{
        detail::upper_case(request.method), detail::with_query(request.url, request.query), {}, {}, "127.0.0.1"};
    if (request.body.bytes().size() > world_.limits.request_body)
      throw Error("the body is larger than Limits::request_body, so a host would answer 413");
    for (const auto& [name, value] : request.headers) raw.headers.add(detail::lower_case(name), value);
    if (const auto& type = request.body.content_type(); !type.empty() && !raw.headers.get("content-type"))
      raw.headers.add("content-type", type);
    raw.body = std::move(request.body).bytes();
    return raw;
  }

  std::shared_ptr<detail::Storage> storage_;
  detail::Agenda agenda_{engine_, clock_};
  detail::World world_;
  detail::Engine engine_{world_};
  Project project_;
  Value config_;
  std::set<std::string> runners_;
};

}  // namespace runnel
