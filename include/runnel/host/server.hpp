#pragma once

#include <httplib.h>
#include <poll.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <exception>
#include <limits>
#include <list>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>
#include <utility>

#include "runnel/backends/files.hpp"
#include "runnel/host/connection.hpp"
#include "runnel/host/inflate.hpp"
#include "runnel/host/options.hpp"
#include "runnel/host/request_head.hpp"
#include "runnel/host/service.hpp"
#include "runnel/host/threads.hpp"

namespace runnel::detail {

/// An HTTP server with a thread for each connection, on which a request is also run: handing it to another thread
/// would cost more than most runs do. It keeps the limits on size, time and load.
class Server final : private httplib::Server {
 public:
  /// Binds `address`, or throws a `ConfigurationError` that tells the user to change `flag`.
  Server(std::string_view address, std::string_view flag, const HostOptions& options, Service& service,
         Threads& threads)
      : options_(options), limits_(options.limits), service_(service), threads_(threads) {
    set_keep_alive_timeout(std::chrono::floor<std::chrono::seconds>(limits_.request_time));
    set_keep_alive_max_count(std::numeric_limits<int>::max());
    set_payload_max_length(std::numeric_limits<std::size_t>::max());  // `Admission` keeps that limit, and names it.
    // The default has SO_REUSEPORT, with which two hosts would share a port without a word.
    set_socket_options([](socket_t socket) {
      const int on = 1;
      ::setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    });
    Post("/:any", [this](const auto&, auto& out, const httplib::ContentReader& reader) { respond(out, &reader); });
    Get("/:any", [this](const auto&, auto& out) { respond(out, nullptr); });
    bind_to(address, flag);
  }

  ~Server() override { stop_intake(); }

  [[nodiscard]] int port() const { return port_; }
  /// `http://HOST:PORT`, with the port that was picked.
  [[nodiscard]] std::string url() const { return cat("http://", host_, ':', port_); }
  [[nodiscard]] std::size_t connections() const { return open_; }

  void start() {
    listener_ = std::thread([this] { accept_connections(); });
  }

  /// Takes no more requests. Those that are running are still answered.
  void stop_intake() {
    stopping_ = true;
    ::shutdown(svr_sock_, SHUT_RDWR);
    if (listener_.joinable()) listener_.join();
    if (const int socket = svr_sock_.exchange(INVALID_SOCKET); socket != INVALID_SOCKET) ::close(socket);
    enforce_deadlines();
  }

  /// Call it several times a second.
  void enforce_deadlines() {
    const auto now = Connection::Steady::now();
    const std::scoped_lock lock(mutex_);
    for (auto& connection : connections_) connection.enforce_deadline(now, stopping_);
  }

 private:
  using Phase = Connection::Phase;

  /// So many connections past the limit are told so. Any more are just closed.
  static constexpr std::size_t most_being_refused = 256;
  /// A run that keeps to its deadline gets to give its own answer.
  static constexpr Duration answer_slack{250};

  /// The request that this thread is serving, which cpp-httplib has no way to pass to its handlers.
  struct Exchange {
    Connection& connection;
    RequestHead& head;
    Admission& admission;
    Duration time_limit;
    bool keeps_connection = false;
  };
  static inline thread_local Exchange* current = nullptr;

  void bind_to(std::string_view address, std::string_view flag) {
    const auto colon = address.rfind(':');
    const auto port = parse_integer<std::uint16_t>(address.substr(colon + 1));
    host_ = colon == address.npos ? "127.0.0.1" : address.substr(0, colon);
    if (!port || host_.empty())
      throw ConfigurationError(cat(flag, " takes HOST:PORT, such as 127.0.0.1:8080, not \"", printable(address), '"'));
    const auto bare_host = host_.starts_with('[') ? host_.substr(1, host_.size() - 2) : host_;
    errno = 0;
    port_ = *port == 0 ? bind_to_any_port(bare_host) : bind_to_port(bare_host, *port) ? *port : -1;
    if (port_ >= 0) return;
    const bool is_systems = errno == EADDRINUSE || errno == EACCES || errno == EADDRNOTAVAIL;
    const auto reason = is_systems ? system_reason() : "the host is not known";
    throw ConfigurationError(
        cat("cannot listen on ", printable(address), ": ", reason, "; choose another address with ", flag));
  }

  /// cpp-httplib's own loop would spin while the process is out of files, and end for good if the system is.
  void accept_connections() {
    constexpr std::chrono::milliseconds pause{100};
    for (pollfd listening{.fd = svr_sock_, .events = POLLIN, .revents = 0}; !stopping_;) {
      if (::poll(&listening, 1, pause.count()) <= 0) continue;
      const int socket = accept_from(listening.fd);
      if (socket < 0) {
        if (!stopping_ && errno != ECONNABORTED) std::this_thread::sleep_for(pause);
      } else if (++open_ > limits_.connections + most_being_refused ||
                 !threads_.run([this, socket] { serve_and_close(socket); })) {
        --open_;
        ::close(socket);
      }
    }
  }

  void serve_and_close(int socket) {
    std::unique_lock lock(mutex_);
    const auto connection = connections_.emplace(connections_.end(), socket);
    const bool is_over_limit = connections_.size() > limits_.connections;
    lock.unlock();
    try {
      if (is_over_limit)
        throw Rejected(503, cat("there are more than ", limits_.connections, " connections (Limits::connections)"));
      serve(*connection);
    } catch (const Rejected& rejected) {
      connection->send_at_once(error_response(rejected.status, rejected.what()));
    } catch (const std::exception&) {
      connection->send_at_once(error_response(503, "the host is out of resources"));
    }
    connection->close_gently();
    lock.lock();
    connections_.erase(connection);
    --open_;
  }

  void serve(Connection& connection) {
    const auto peer = connection.peer();
    for (bool goes_on = true; goes_on && !stopping_;) {
      const auto text = connection.read_head(limits_.request_time);
      if (!text) return;
      RequestHead head(*text);
      head.request.client_ip = client_ip(peer, head.request.headers);
      const auto route = service_.route(head.request.target);
      Admission admission(limits_, load_, route.load);
      admission.check_place();
      admission.check_body_size(head.length.value_or(0));
      if (head.request.method == "HEAD" && head.length != 0) throw Rejected(400, "a HEAD request has no body");

      Exchange exchange{connection, head, admission, route.time_limit};
      current = &exchange;
      connection.substitute_head(head.framing());
      bool closed = false;
      goes_on = process_request(connection, {}, 0, {}, 0, head.is_last, closed, nullptr) && !closed &&
                exchange.keeps_connection;
    }
  }

  [[nodiscard]] std::string client_ip(const std::string& peer, const Fields& headers) const {
    if (!has(options_.trusted_proxies, peer)) return peer;
    // Only the last entry is the proxy's own. The client can write any before it.
    const auto forwarded = headers.get("x-forwarded-for").value_or("");
    const auto last = trim(std::string_view(forwarded).substr(forwarded.rfind(',') + 1));
    return last.empty() ? peer : printable(last);
  }

  void respond(httplib::Response& out, const httplib::ContentReader* reader) {
    auto& exchange = *current;
    Answer answer;
    try {
      if (reader != nullptr) read_body(exchange, *reader);
      if (!exchange.connection.enter(Phase::running, exchange.time_limit + answer_slack)) throw Cancelled();
      answer = service_.answer(std::move(exchange.head.request));
    } catch (const Rejected& rejected) {
      answer.response = error_response(rejected.status, rejected.what());
    } catch (const Cancelled& cancelled) {
      answer.response = error_response(503, cancelled.what());
    }
    exchange.connection.enter(Phase::sending, limits_.request_time);
    // cpp-httplib announces the end of the connection with each error.
    exchange.keeps_connection = answer.response.status < 400 && !answer.stream && !exchange.head.is_last;
    if (!exchange.keeps_connection) exchange.connection.stop_reading();
    if (reader == nullptr) out.set_header("Accept-Ranges", "none");  // Or cpp-httplib tells a HEAD that there are some.
    write(std::move(answer), out);
  }

  static void read_body(Exchange& exchange, const httplib::ContentReader& reader) {
    auto& request = exchange.head.request;
    const auto take = [&](std::string_view piece) {
      exchange.admission.check_body_size(request.body.size() + piece.size());
      exchange.admission.add_bytes(piece.size());
      request.body += piece;
    };
    request.body.reserve(std::min(exchange.head.length.value_or(0), mebibyte));
    if (!reader([&](const char* data, std::size_t size) { return take({data, size}), true; }))
      throw Rejected(400, "the body is cut short, or its chunks are malformed");

    const auto coding = lower_case(request.headers.get("content-encoding").value_or(""));
    if (coding.empty() || coding == "identity" || request.body.empty()) return;
    if (coding != "gzip" && coding != "x-gzip" && coding != "deflate")
      throw Rejected(415, "the Content-Encoding must be gzip or deflate");
    auto compressed = std::exchange(request.body, {});
    inflate(compressed, take);
  }

  void write(Answer answer, httplib::Response& out) const {
    auto& response = answer.response;
    out.status = response.status;
    const auto type = response.header("content-type").value_or("");
    for (const auto& [name, value] : response.headers) {
      const auto is = [&name = name](std::string_view other) { return equal_ignoring_case(name, other); };
      if (!is("content-type") && !is("content-length") && !is("transfer-encoding") && !is("connection"))
        out.headers.emplace(name, trim(value));
    }
    if (answer.stream) {
      out.set_chunked_content_provider(type, [this, stream = std::move(answer.stream)](auto, httplib::DataSink& sink) {
        auto& connection = current->connection;
        connection.enter(Phase::streaming, Duration::max());
        stream([&](std::string_view piece) {
          return connection.enter(Phase::sending, limits_.request_time) && sink.write(piece.data(), piece.size()) &&
                 connection.enter(Phase::streaming, Duration::max());
        });
        connection.enter(Phase::sending, limits_.request_time);
        sink.done();
        return true;
      });
    } else if (out.status != 204 && out.status != 304 && !(type.empty() && response.body.bytes().empty())) {
      out.set_content(std::move(response.body).bytes(), type.empty() ? "application/octet-stream" : type);
    }
  }

  const HostOptions& options_;
  const Limits& limits_;
  Service& service_;
  Threads& threads_;
  std::string host_;
  int port_ = 0;
  std::thread listener_;
  std::atomic<bool> stopping_ = false;
  std::atomic<std::size_t> open_ = 0;
  Load load_;
  std::mutex mutex_;  ///< Guards the list.
  std::list<Connection> connections_;
};

}  // namespace runnel::detail
