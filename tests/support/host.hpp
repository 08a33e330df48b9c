#pragma once

// What each test of the host includes: folders, sockets and processes that clean up after themselves.

#include <runnel/host.hpp>

#include "support/client.hpp"
#include "support/process.hpp"
#include "support/test.hpp"

namespace tests {

/// A host in this process, on free loopback ports and with a data folder of its own, whose log a test can read.
class TestHost {
 public:
  explicit TestHost(rn::Project project, rn::HostOptions options = {})
      : project_(std::move(project)), options_(std::move(options)) {
    options_.listen = options_.admin = "127.0.0.1:0";
    if (options_.data == rn::HostOptions().data) options_.data = folder_ / "data";
    options_.log = [this](std::string_view line) {
      const std::scoped_lock lock(mutex_);
      log_.append(line) += '\n';
    };
    restart();
  }

  /// Stops it, and starts it again on the same data.
  void restart() {
    host_.reset();
    host_ = std::make_unique<rn::Host>(project_, options_);
    host_->start();
  }

  [[nodiscard]] rn::Host& host() const { return *host_; }
  [[nodiscard]] int port() const { return host_->port(); }
  [[nodiscard]] int admin_port() const { return port_of(host_->admin_url()); }
  [[nodiscard]] const std::string& data() const { return options_.data; }

  [[nodiscard]] std::string log() const {
    const std::scoped_lock lock(mutex_);
    return log_;
  }

  /// To the public port, on a new connection.
  Received request(const rn::Request& request) const { return Client(port()).request(request); }
  Received post(const std::string& url, const rn::Body& body = {}) const {
    return request({.method = "POST", .url = url, .body = body});
  }

  /// To the admin port, with its token.
  Received api(const std::string& method, const std::string& url, const rn::Body& body = {}) const {
    return Client(admin_port())
        .request({.method = method,
                  .url = url,
                  .headers = {{"Authorization", "Bearer " + host_->admin_token().reveal()}},
                  .body = body});
  }

  /// All that the deployment has stored, through the API.
  [[nodiscard]] std::vector<rn::Value> events(const std::string& name) const {
    std::vector<rn::Value> all;
    for (std::string after;;) {
      const auto page =
          api("GET", rn::detail::cat("/v1/deployments/", name, "/events?limit=1000&after=", after)).json();
      for (const auto& event : page["data"]) all.push_back(event);
      if (!page["next"].has_value()) return all;
      after = page["next"].str();
    }
  }

 private:
  TempFolder folder_;
  rn::Project project_;
  rn::HostOptions options_;
  mutable std::mutex mutex_;
  std::string log_;
  std::unique_ptr<rn::Host> host_;
};

}  // namespace tests
