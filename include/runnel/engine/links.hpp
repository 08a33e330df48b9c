#pragma once

// The URLs that resume or cancel a paused run: /_runs/WORKFLOW/RUN/TOKEN.

#include <string>
#include <string_view>

#include "runnel/engine/deployment.hpp"
#include "runnel/engine/run_record.hpp"

namespace runnel::detail {

inline constexpr std::string_view links_root = "_runs";

/// The links are stored as soon as the step asks for them, because it may send them off before it ends, and the
/// answer may come before then too. If the step is tried again, it gets the same ones.
inline ResumeLinks issue_links(World& world, const Deployment& workflow, const RunRecord& run) {
  const auto keys = workflow.keys();
  Transaction transaction(world);
  transaction.hold(keys.scope());
  auto links = transaction.get(keys.links(run.id));
  if (links["for"] != run.idempotency_key()) {
    links = {{"for", run.idempotency_key()}, {"resume", random_token()}, {"cancel", random_token()}};
    transaction.put(keys.links(run.id), links);
  }
  transaction.finish(keys.scope());
  const auto base = cat(world.address.url, '/', links_root, '/', workflow.name, '/', run.id, '/');
  return {base + links["resume"].str(), base + links["cancel"].str()};
}

/// What was posted to one of the run's links, as `{"cancel": bool, "request": sealed}`. Absent if nothing was.
inline Value answer_to_links(Transaction& transaction, Keys keys, const RunRecord& run) {
  const auto links = transaction.get(keys.links(run.id));
  return links["for"] == run.idempotency_key() ? links["answer"] : Value();
}

/// `title` and `content` are Runnel's own text and names, which need no escaping.
inline Response link_page(int status, std::string_view title, std::string_view content) {
  return {.status = status,
          .headers = {{"Cache-Control", "no-store"},
                      {"Referrer-Policy", "no-referrer"},
                      {"Content-Security-Policy",
                       "default-src 'none'; style-src 'unsafe-inline'; form-action 'self'; frame-ancestors 'none'"}},
          .body = {cat("<!doctype html><html lang=en><meta name=viewport content='width=device-width'><title>", title,
                       "</title>"
                       "<style>:root{color-scheme:light dark;font:16px/1.5 system-ui}body{max-width:30em;margin:20vh "
                       "auto;padding:0 1em}"
                       "button{font:inherit;padding:.5em 1.5em}</style><h1>",
                       title, "</h1>", content, "</html>"),
                   "text/html; charset=utf-8"}};
}

inline Response dead_link() {
  return link_page(404, "This link no longer works", "<p>It has been used, or its time has run out.</p>");
}

/// Only a POST acts, so that a link preview approves nothing.
inline Response follow_link(World& world, const Deployment& workflow, std::string_view run_id, std::string_view token,
                            const HttpEvent& request) {
  const auto keys = workflow.keys();
  Transaction transaction(world);
  transaction.hold(keys.scope());
  const auto links = transaction.get(keys.links(run_id));
  const bool cancels = equal_in_constant_time(token, links["cancel"].str());
  const bool resumes = equal_in_constant_time(token, links["resume"].str());
  const auto run = links.exists() && (cancels || resumes) ? RunRecord::load(transaction, keys, run_id) : RunRecord();
  const bool is_overdue = run.is_paused() && run.due <= transaction.now();
  const bool works = links["for"] == run.idempotency_key() && !run.has_ended() && !is_overdue;
  const std::string_view verb = cancels ? "Cancel" : "Resume";

  auto response = dead_link();
  if (works && !links.contains("answer") && request.method == "POST") {
    const auto answer = envelope({{"cancel", cancels}, {"request", workflow.secrets.seal(request.to_value())}});
    transaction.put(keys.links(run_id), envelope({{"for", links["for"]}, {"answer", answer}}));
    if (run.is_paused() && run.due) {
      transaction.remove(keys.timed(*run.due, run.id));
      transaction.put(keys.ready(run.id), true);
      transaction.wake(workflow.name);
    }
    response = link_page(200, cancels ? "Cancelled" : "Resumed", "<p>You can close this page.</p>");
  } else if (works && !links.contains("answer")) {
    response = link_page(request.method == "GET" || request.method == "HEAD" ? 200 : 405, cat(verb, " this run?"),
                         cat("<p>Workflow <b>", workflow.name, "</b>, run ", run.id, ".</p><form method=post><button>",
                             verb, "</button></form>"));
  }
  transaction.finish(keys.scope());
  return response;
}

}  // namespace runnel::detail
