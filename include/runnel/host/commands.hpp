#pragma once

#include <pthread.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <exception>
#include <optional>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "runnel/host/console.hpp"
#include "runnel/host/control.hpp"
#include "runnel/host/copy.hpp"
#include "runnel/host/host.hpp"

namespace runnel::detail {

inline constexpr int exit_done = 0;
inline constexpr int exit_failed = 1;
inline constexpr int exit_misused = 2;

/// What each command does, once its arguments are read. Each gives an exit code, or throws.
class Commands {
 public:
  Commands(const Project& project, HostOptions& options) : project_(project), options_(options) {}

  [[nodiscard]] int serve() const {
    // Blocked before any thread starts, so that they come only to `sigwait`.
    sigset_t signals;
    sigemptyset(&signals);
    for (const int signal : {SIGINT, SIGTERM}) sigaddset(&signals, signal);
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    Host host(project_, options_);
    std::exception_ptr failure;
    std::thread starter([&] {
      try {
        host.start();
        const auto token = ::isatty(STDERR_FILENO) != 0 ? "#token=" + url_encode(host.admin_token().reveal()) : "";
        tell(cat(host.admin_url().empty() ? "" : cat("inspector on ", host.admin_url(), '/', token, '\n'),
                 "listening on ", host.url()));
      } catch (...) {
        failure = std::current_exception();
        ::kill(::getpid(), SIGTERM);
      }
    });
    int received = 0;
    sigwait(&signals, &received);
    const bool is_clean = host.stop();
    starter.join();
    if (failure) std::rethrow_exception(failure);
    if (is_clean) return exit_done;
    tell("a run is stuck in its own code, and counts as crashed");
    std::_Exit(exit_done);  // Destructors must not run beside it.
  }

  int run(const std::string& name, const std::string& event_file) {
    const auto& definition = project_.at(name);
    const auto event = event_file.empty() ? Value() : read_json_file("--event", event_file);
    const auto control = open(name, Access::write);
    control.prepare(name);
    const auto outcome = control.call("POST", path_of(name, "/trigger"),
                                      envelope({{"event", event}, {"settings", control.settings_for(name)}}));
    if (definition.workflow) return print_run(control.finish_run(name, outcome["run"].str()));
    if (definition.is_source()) {
      if (outcome.contains("firstSeq"))
        print_events(control, name, outcome["firstSeq"].as<std::int64_t>() - 1, outcome["lastSeq"].as<std::int64_t>());
    } else if (!outcome.contains("error")) {
      const Value null(nullptr);
      print(envelope({{"result", outcome["result"].value_or(null)},
                      {"exports", outcome["exports"]},
                      {"summary", outcome["summary"].value_or(null)}}));
    }
    if (outcome.contains("error") && !control.runs_here())
      tell(cat(name, ' ', outcome["run"].str(), " failed: ", outcome["error"].str()));
    if (outcome.contains("error")) return outcome["misconfigured"].truthy() ? exit_misused : exit_failed;
    if (outcome["status"].value_or(200) < 400) return exit_done;
    tell(cat(name, " answered ", outcome["status"].str()));
    return exit_failed;
  }

  int events(const std::string& name, std::optional<std::int64_t> after, bool follow) {
    constexpr std::chrono::milliseconds pause{100};
    while (follow && is_unused_folder(options_.data)) std::this_thread::sleep_for(pause);
    const auto control = open_to_read(name);
    EventFeed feed(control.runtime().world(), name, after);
    for (auto page = feed.next_page(); follow || !page.empty(); page = feed.next_page()) {
      for (const auto& event : page) print(event);
      flush_output();
      if (page.empty()) std::this_thread::sleep_for(pause);
    }
    return exit_done;
  }

  /// With no name, an array of all.
  int describe(const std::string& name) {
    options_.data = in_memory;
    auto control = open(name, Access::read);
    std::vector<Value> all;
    for (const auto& definition : project_.definitions()) {
      if (name.empty() || definition.name == project_.at(name).name)
        all.push_back(detail::describe(control.runtime().find(definition.name)));
    }
    print(name.empty() ? Value(all) : all.at(0));
    return exit_done;
  }

  int list_options(const std::string& name, const std::string& prop, const OptionQuery& query) {
    const auto control = open(project_.at(name).name, Access::read);
    auto& runtime = control.runtime();
    try {
      print(redacted(load_options(runtime.world(), runtime.find(name), prop, query), runtime.secrets()));
    } catch (const ConfigurationError& error) {
      throw ConfigurationError(runtime.secrets().mask(error.what()));
    } catch (const std::exception& error) {
      throw Error(runtime.secrets().mask(error.what()));
    }
    return exit_done;
  }

  /// A source's db or, with `is_store`, a data store.
  struct Table {
    bool is_store = false;
    std::string name;
  };

  int get(const Table& table, const std::string& key) {
    const auto control = open_to_read(table);
    const auto value =
        DirectState(control.runtime().world(), table.name, false).get(table.is_store ? table.name : "", key);
    value.exists() ? print(value) : tell(cat("there is no key \"", key, '"'));
    return value.exists() ? exit_done : exit_failed;
  }

  int list(const Table& table, const std::string& prefix) {
    const auto control = open_to_read(table);
    DirectState state(control.runtime().world(), table.name, false);
    for (const auto& key : state.keys(table.is_store ? table.name : "", printable(prefix))) print_line(printable(key));
    return exit_done;
  }

  /// An absent value removes the key.
  int set(const Table& table, const std::string& key, const Value& value) {
    if (!table.is_store && project_.find(table.name) == nullptr) static_cast<void>(open_to_read(table.name));
    const auto root = table.is_store ? cat("/v1/stores/", url_encode(table.name), '/') : path_of(table.name, "/state/");
    open({}, Access::write).call(value.exists() ? "PUT" : "DELETE", root + url_encode(key), value);
    return exit_done;
  }

  /// Newest first, one a line; or one run with its steps.
  int runs(const std::string& name, const std::string& run_id, bool only_failed) {
    constexpr std::size_t page_size = 500;
    const auto control = open_to_read(name);
    History history(control.runtime().world(), name);
    if (!run_id.empty()) return print(redacted(history.run(run_id), {})), exit_done;
    for (auto page = history.runs({}, page_size, only_failed); !page.empty();
         page = history.runs(page.back()["id"].str(), page_size, only_failed)) {
      for (const auto& run : page) print(run);
      flush_output();
    }
    return exit_done;
  }

  /// With no id, all that have failed.
  int replay(const std::string& name, const std::string& run_id, bool restart) {
    const bool is_workflow = project_.at(name).workflow != nullptr;
    const auto control = open(name, Access::write);
    control.prepare(name);
    const auto target = path_of(name, run_id.empty() ? "/replay" : cat("/runs/", url_encode(run_id), "/replay"));
    int code = exit_done;
    for (const auto& replay :
         control.call("POST", target, {{"restart", restart}, {"settings", control.settings_for(name)}})["data"]) {
      const auto ended = is_workflow ? control.finish_run(name, replay["run"].str()) : replay;
      const auto status = ended["status"].value_or(ended.contains("error") ? "failed" : "succeeded");
      print({{"replayed", replay["replayed"]}, {"run", replay["run"]}, {"status", status}, {"error", ended["error"]}});
      if (status == "failed") code = exit_failed;
    }
    return code;
  }

  int set_paused(const std::string& name, bool paused) {
    const auto control = open(project_.at(name).name, Access::write);
    control.prepare(name, false);
    const auto state = control.call("POST", path_of(name, paused ? "/pause" : "/resume"))["state"].str();
    tell(cat(name, " is ", state));
    return state == "failing" ? exit_failed : exit_done;
  }

  int remove(const std::string& name) {
    const auto* definition = project_.find(name);
    if (definition == nullptr) static_cast<void>(open_to_read(name));
    const auto control = open(name, Access::write);
    if (definition != nullptr && definition->is_source()) control.prepare(name, false);
    control.call("DELETE", path_of(name, ""));
    tell(name + " is removed, with its state, events and runs");
    return exit_done;
  }

  [[nodiscard]] int backup(const std::string& file) const {
    if (!is_folder(options_.data)) throw ConfigurationError("backup is for a data folder; for PostgreSQL, use pg_dump");
    insist_on_data();
    SqliteDatabase(options_.data, Access::read).back_up(file);
    return exit_done;
  }

  /// It takes the source for writing, so that nothing is acknowledged there that the copy would miss.
  [[nodiscard]] int copy(const std::string& destination) const {
    insist_on_data();
    const auto from = open_storage(options_.data, Access::write);
    tell(cat("copied ", copy_storage(*from, *open_storage(destination, Access::write)), " records"));
    return exit_done;
  }

 private:
  static std::string path_of(const std::string& name, std::string_view rest) {
    return cat("/v1/deployments/", url_encode(name), rest);
  }

  void insist_on_data() const {
    if (is_unused_folder(options_.data))
      throw ConfigurationError(cat("nothing is stored in ", options_.data, "; name the data folder with --data"));
  }

  /// A `--prop` without a NAME is for `name`.
  Control open(const std::string& name, Access access) {
    if (project_.find(name) != nullptr) options_.names = {name};
    return {project_, options_, access};
  }

  /// Also for a deployment that is gone from the code.
  Control open_to_read(const std::string& name) {
    auto control = open(name, Access::read);
    if (project_.find(name) == nullptr && !has(control.runtime().engine().stored_names(), name))
      static_cast<void>(project_.at(name));
    if (is_unused_folder(options_.data))
      tell(cat("nothing is stored in ", options_.data, " yet; --data names another folder"));
    return control;
  }

  Control open_to_read(const Table& table) {
    if (table.is_store) Configuration().add_store(table.name);
    return table.is_store ? open({}, Access::read) : open_to_read(table.name);
  }

  static void print_events(const Control& control, const std::string& name, std::int64_t after, std::int64_t last) {
    EventFeed feed(control.runtime().world(), name, after);
    for (auto page = feed.next_page(); !page.empty(); page = feed.next_page()) {
      for (const auto& event : page) {
        print(event);
        if (++after == last) return;
      }
    }
  }

  static int print_run(const Value& run) {
    print(run);
    return run["status"] == "failed" ? exit_failed : exit_done;
  }

  const Project& project_;
  HostOptions& options_;
};

}  // namespace runnel::detail
