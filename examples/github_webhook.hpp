#pragma once

#include <optional>
#include <string>
#include <vector>

#include <runnel/kit/pages.hpp>
#include <runnel/kit/signatures.hpp>

#include "github.hpp"

namespace examples {

/// Subscribes to a repository's events, and emits each delivery once, on the channel that is named after its type.
struct GitHubWebhook : rn::Source<> {
  static constexpr rn::Meta meta{.key = "github-webhook",
                                 .name = "GitHub webhook",
                                 .version = "1.0.0",
                                 .description = "Receives a repository's events as they happen.",
                                 .dedupe = rn::Dedupe::unique};

  GitHub github{this, "github"};
  rn::Prop<std::string> repo{this, "repo", github.repository()};
  rn::Prop<std::vector<std::string>> events{this, "events", {.label = "Events", .default_value = {"issues"}}};
  rn::Prop<rn::Secret> secret{this, "secret", {.label = "Signing secret", .env = "GITHUB_WEBHOOK_SECRET"}};
  rn::Prop<std::optional<rn::Secret>> previous_secret{this, "previousSecret", {.label = "Secret being replaced"}};
  rn::HttpInterface http{this, "http"};
  rn::DatabaseService db{this, "db"};

  void activate() override {
    const rn::Value config{{"url", http.endpoint()}, {"content_type", "json"}, {"secret", secret->reveal()}};
    const auto existing = existing_hook();
    const auto reply = github.fetch({.method = existing.exists() ? "PATCH" : "POST",
                                     .url = existing.exists() ? hook_url(existing) : hooks_url(),
                                     .body = {{"active", true}, {"events", *events}, {"config", config}}});
    db.set("hook", reply.json()["id"]);
  }

  void deactivate() override {
    try {
      if (db.has("hook")) github.fetch({.method = "DELETE", .url = hook_url(db.get("hook"))});
    } catch (const rn::HttpError& error) {
      if (error.reply.status != 404) throw;  // Someone has deleted it already.
    }
    db.remove("hook");
  }

  void run(const rn::HttpEvent& event) {
    rn::verify_github(event, {*secret, *previous_secret});
    const auto type = event.header("X-GitHub-Event").value_or("default");
    if (type == "ping") return;
    emit(event.body, {.id = event.header("X-GitHub-Delivery"), .name = type, .summary = type + " in " + *repo});
  }

 private:
  std::string hooks_url() const { return "/repos/" + *repo + "/hooks"; }
  std::string hook_url(const rn::Value& id) const { return hooks_url() + "/" + id.str(); }

  /// `activate` may repeat after a crash, and GitHub refuses a second hook for the same URL.
  rn::Value existing_hook() const {
    for (const auto& page : rn::pages(github, {.url = hooks_url()}, rn::by_link_header())) {
      for (const auto& hook : page.json()) {
        if (hook["config"]["url"] == http.endpoint()) return hook["id"];
      }
    }
    return {};
  }
};

}  // namespace examples
