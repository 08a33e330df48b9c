#include <random>

#include "support/inbox.hpp"

namespace tests::kills {

TEST_CASE("200 kills at random moments lose and repeat no acknowledged event") {
  const TempFolder folder;
  Senders::Receipts receipts;
  std::mt19937 random(2027);
  const auto pause_up_to = [&](std::chrono::microseconds most) {
    std::this_thread::sleep_for(most * (random() % 100) / 100);
  };
  std::chrono::microseconds time_to_start{};
  for (int round = 0; round < 200; ++round) {
    const auto began = std::chrono::steady_clock::now();
    Process server(inbox_program, serve_arguments(folder.path()));
    if (round % 4 == 3) {
      pause_up_to(time_to_start);
      server.kill();
    } else {
      const Senders senders(server.port(), receipts, 3);
      time_to_start = std::chrono::ceil<std::chrono::microseconds>(std::chrono::steady_clock::now() - began);
      REQUIRE(receipts.wait_for_more(1));
      pause_up_to(5ms);
      server.kill();
    }
    REQUIRE(server.wait() == 128 + SIGKILL);
  }
  check_inbox(folder.path(), receipts.ids());
}

TEST_CASE("A kill while the database is being created leaves a folder that opens") {
  for (const char* sign : {"lock", "runnel.db.partial", "runnel.db", "runnel.db-wal"}) {
    const TempFolder folder;
    Process server(inbox_program, serve_arguments(folder.path()));
    while (!std::filesystem::exists(folder / sign) && server.err().empty() && !server.has_ended())
      std::this_thread::yield();
    server.kill();
    CHECK(check_inbox(folder.path(), {}) == 0);
  }
}

TEST_CASE("SIGTERM under load answers every request that it stores, and exits with 0") {
  const TempFolder folder;
  Senders::Receipts receipts;
  Process server(inbox_program, serve_arguments(folder.path()));
  {
    const Client idle(server.port());
    const Senders senders(server.port(), receipts, 8);
    REQUIRE(receipts.wait_for_more(100));
    server.signal(SIGTERM);
    CHECK(server.wait() == 0);
  }
  CHECK_THAT(server.err(), !says("stuck"));
  CHECK(check_inbox(folder.path(), receipts.ids()) == receipts.size());
}

}  // namespace tests::kills
