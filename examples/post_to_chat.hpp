#pragma once

#include <string>

#include <runnel/runnel.hpp>

namespace examples {

namespace rn = runnel;

/// Posts a message to a chat service's incoming webhook. Whoever has that URL can post, so it is a secret.
struct PostToChat : rn::Action<> {
  static constexpr rn::Meta meta{.key = "post-to-chat",
                                 .name = "Post to chat",
                                 .version = "1.0.0",
                                 .description = "Posts a message to an incoming webhook."};

  rn::Prop<rn::Secret> webhook_url{this, "webhookUrl", {.label = "Webhook URL", .env = "CHAT_WEBHOOK_URL"}};
  rn::Prop<std::string> text{this, "text", {.label = "Text"}};

  rn::Value run(rn::Step& step) override {
    const auto reply = fetch({.method = "POST", .url = webhook_url->reveal(), .body = {{"text", *text}}});
    step.summary = "Posted a message";
    return reply.body;
  }
};

}  // namespace examples
