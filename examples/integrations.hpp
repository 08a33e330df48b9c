#pragma once

#include "directory_watcher.hpp"
#include "github_issues.hpp"
#include "github_webhook.hpp"
#include "post_to_chat.hpp"

namespace examples {

/// Their props come from the command line, a config file or the environment.
inline void add_integrations(rn::Project& project) {
  project.source<GitHubIssues>("github-issues");
  project.source<GitHubWebhook>("github-webhook");
  project.action<PostToChat>("post-to-chat");
  project.source<DirectoryWatcher>("directory-watcher");
}

}  // namespace examples
