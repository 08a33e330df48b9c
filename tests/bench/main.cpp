// Runnel's side of the benchmarks: the usual commands, and two more.

#include <httplib.h>

#include <chrono>
#include <iostream>
#include <runnel/host.hpp>
#include <runnel/runner.hpp>
#include <string>
#include <string_view>

#include "components.hpp"

namespace {

namespace rn = runnel;

/// cpp-httplib as it comes, with an empty handler and a thread for each connection.
int serve_nothing() {
  httplib::Server server;
  server.new_task_queue = [] { return new httplib::ThreadPool(64); };
  server.set_tcp_nodelay(true).set_keep_alive_max_count(1'000'000);
  server.Post("/:any",
              [](const auto&, auto& response) { response.set_content(R"({"success":true})", "application/json"); });
  std::cerr << "listening on http://127.0.0.1:" + std::to_string(server.bind_to_any_port("127.0.0.1")) + '\n';
  return server.listen_after_bind() ? 0 : 1;
}

/// Prints the microseconds that one run takes, over a thousand runners that each run a hundred times.
int time_runner() {
  constexpr int runners = 1000;
  constexpr int runs = 100;
  std::chrono::duration<double, std::micro> total{};
  for (int i = 0; i < runners; ++i) {
    rn::Runner<bench::Tick> runner;
    runner.deploy();
    const auto started = std::chrono::steady_clock::now();
    for (int run = 0; run < runs; ++run) runner.tick();
    total += std::chrono::steady_clock::now() - started;
    if (runner.db().get("count") != runs || runner.events().size() != runs) return 1;
  }
  std::cout << total.count() / (runners * runs) << '\n';
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view command = argc > 1 ? argv[1] : "";
  if (command == "serve-nothing") return serve_nothing();
  if (command == "time-runner") return time_runner();
  return rn::cli(bench::project(std::stoi(rn::process_environment("BENCH_DEPLOYMENTS").value_or("0"))), argc, argv);
}
