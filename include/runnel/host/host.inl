#pragma once

// The definitions of host.hpp.

#include "runnel/core/linkage.hpp"
#include "runnel/host/host.hpp"
#include "runnel/host/serving.hpp"

namespace runnel {

RUNNEL_INLINE Host::Host(const Project& project, const HostOptions& options)
    : serving_(std::make_shared<detail::Serving>(project, options)),
      port_(serving_->port()),
      url_(serving_->url()),
      admin_url_(serving_->admin_url()),
      admin_token_(serving_->token()) {}

RUNNEL_INLINE void Host::start() {
  std::unique_lock lock(mutex_);
  const auto serving = serving_;
  lock.unlock();
  if (!serving) throw Error("a host that has stopped cannot start again; make a new one");
  serving->start();
}

RUNNEL_INLINE bool Host::stop() {
  const std::scoped_lock lock(mutex_);
  if (serving_ && !serving_->stop()) stuck_ = new std::shared_ptr(serving_);  // Never freed, since it is in use.
  serving_.reset();
  return stuck_ == nullptr;
}

}  // namespace runnel
