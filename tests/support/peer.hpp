#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <mutex>

#include "support/host.hpp"

namespace tests {

/// A loopback server that answers each request with whatever bytes a test gives. Request bodies must be small.
class Peer {
 public:
  /// From the text of a request. An empty answer is silence, and none closes the connection.
  using Script = std::function<std::optional<std::string>(const std::string& request)>;

  explicit Peer(Script script) : script_(std::move(script)) {
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    socklen_t size = sizeof address;
    auto* const generic = reinterpret_cast<sockaddr*>(&address);
    if (::bind(listener_, generic, size) != 0 || ::listen(listener_, 64) != 0 ||
        ::getsockname(listener_, generic, &size) != 0)
      throw std::runtime_error("cannot listen");
    port_ = ntohs(address.sin_port);
    acceptor_ = std::thread([this] { accept_all(); });
  }
  Peer(const Peer&) = delete;
  Peer& operator=(const Peer&) = delete;

  ~Peer() {
    ::shutdown(listener_, SHUT_RDWR);
    acceptor_.join();
    ::close(listener_);
    for (auto& [socket, thread] : served_) {
      ::shutdown(socket, SHUT_RDWR);
      thread.join();
      ::close(socket);
    }
  }

  /// Each of `headers` ends in CRLF.
  static std::string ok(const std::string& body, const std::string& headers = {}) {
    return rn::detail::cat("HTTP/1.1 200 OK\r\n", headers, "Content-Length: ", body.size(), "\r\n\r\n", body);
  }
  static std::string silence(const std::string& /*request*/) { return {}; }

  [[nodiscard]] std::string url() const { return "http://127.0.0.1:" + std::to_string(port_); }
  [[nodiscard]] int connections() const { return connections_; }

  [[nodiscard]] std::vector<std::string> requests() const {
    const std::scoped_lock lock(mutex_);
    return requests_;
  }

 private:
  void accept_all() {
    for (int socket = 0; (socket = ::accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC)) >= 0;) {
      ++connections_;
      served_.emplace_back(socket, [this, socket] { serve(socket); });
    }
  }

  void serve(int socket) {
    for (auto request = read_request(socket); !request.empty(); request = read_request(socket)) {
      std::unique_lock lock(mutex_);
      requests_.push_back(request);
      lock.unlock();
      const auto answer = script_(request);
      if (!answer) break;
      ::send(socket, answer->data(), answer->size(), MSG_NOSIGNAL);
    }
    ::shutdown(socket, SHUT_RDWR);
  }

  /// Empty if the connection closes first.
  static std::string read_request(int socket) {
    constexpr std::string_view length = "Content-Length: ";
    std::string text;
    for (char byte = 0; !text.ends_with("\r\n\r\n"); text += byte) {
      if (::recv(socket, &byte, 1, 0) != 1) return {};
    }
    const auto at = text.find(length);
    std::string body(at == std::string::npos ? 0 : std::stoul(text.substr(at + length.size())), '\0');
    return body.empty() || ::recv(socket, body.data(), body.size(), MSG_WAITALL) > 0 ? text + body : "";
  }

  Script script_;
  int listener_ = ::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  int port_ = 0;
  std::thread acceptor_;
  std::list<std::pair<int, std::thread>> served_;
  std::atomic<int> connections_ = 0;
  mutable std::mutex mutex_;
  std::vector<std::string> requests_;
};

}  // namespace tests
