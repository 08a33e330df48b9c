#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "runnel/host/serving.hpp"

namespace runnel {

/// `serve`, for a program that has its own `main`. As any server must, it has the process ignore SIGPIPE.
class Host {
 public:
  /// Checks the props, takes the data folder and binds the ports. Throws a `ConfigurationError` that names the fix.
  explicit Host(const Project& project, const HostOptions& options = {})
      : serving_(std::make_shared<detail::Serving>(project, options)),
        port_(serving_->port()),
        url_(serving_->url()),
        admin_url_(serving_->admin_url()),
        admin_token_(serving_->token()) {}

  Host(const Host&) = delete;
  Host& operator=(const Host&) = delete;
  ~Host() { stop(); }

  /// Serves in the background. Returns once each hook has had its first try.
  void start() {
    std::unique_lock lock(mutex_);
    const auto serving = serving_;
    lock.unlock();
    if (!serving) throw Error("a host that has stopped cannot start again; make a new one");
    serving->start();
  }

  /// Stops intake, gives runs `HostOptions::stop_grace` to end, cancels their waits, and lets go of the data folder.
  /// False if a run is stuck in its own code: it can never commit, but the folder stays taken until the process ends.
  /// Any thread may call it, but not from a run or from `on_event`.
  bool stop() {
    const std::scoped_lock lock(mutex_);
    if (serving_ && !serving_->stop()) stuck_ = new std::shared_ptr(serving_);  // Never freed, since it is in use.
    serving_.reset();
    return stuck_ == nullptr;
  }

  [[nodiscard]] int port() const { return port_; }
  /// `http://HOST:PORT`.
  [[nodiscard]] const std::string& url() const { return url_; }
  /// Empty if `HostOptions::admin` is off.
  [[nodiscard]] const std::string& admin_url() const { return admin_url_; }
  [[nodiscard]] Secret admin_token() const { return admin_token_; }

 private:
  std::mutex mutex_;
  std::shared_ptr<detail::Serving> serving_;
  const std::shared_ptr<detail::Serving>* stuck_ = nullptr;
  int port_;
  std::string url_;
  std::string admin_url_;
  Secret admin_token_;
};

}  // namespace runnel
