#pragma once

// A workflow has as many slots as its concurrency. A slot is a hold, and a record of the run that is in it. So the
// limit holds across hosts, and a record whose slot nobody holds marks a run that was interrupted.

#include <exception>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "runnel/engine/workflow_run.hpp"

namespace runnel::detail {

/// Takes one slot of a workflow, and runs what is due in it.
class Worker {
 public:
  /// `keep_going` is asked between steps. `claimed` is called when there may be enough work for one more worker.
  Worker(World& world, const Deployment& workflow, const Plan& plan, std::function<bool()> keep_going,
         std::function<void()> claimed)
      : workflow_(workflow),
        plan_(plan),
        keys_(workflow.keys()),
        keep_going_(std::move(keep_going)),
        claimed_(std::move(claimed)),
        transaction_(world) {}

  /// Returns once nothing is due or no slot is free, and says when something will be due, if it knows.
  std::optional<Time> work() {
    if (!take_slot()) return next_due_;
    try {
      while (keep_going_() && run_next()) {
      }
    } catch (const Overrun&) {
      give_up_on_overrun(std::current_exception());
      return transaction_.now();
    }
    // The slot is let go first. Whoever finds no slot free can so rely on a holder that has yet to look at the queue.
    transaction_.release(slot_);
    const bool missed_one = !throttled_ && gate_is_open_ && transaction_.first_key(Range::under(keys_.ready()));
    sync();
    return missed_one ? transaction_.now() : next_due_;
  }

 private:
  static constexpr int suspect_after_crashes = 2;
  static constexpr int most_crashes = 4;

  bool try_slot(const std::string& slot) {
    const auto held = transaction_.try_hold(slot);
    if (held == Held::no) return false;
    slot_ = slot;
    holder_was_stuck_ = held == Held::taken_over;
    return true;
  }

  /// Interrupted runs come first, also in slots that a higher concurrency once allowed.
  bool take_slot() {
    std::vector<std::string> occupied;
    for (const auto& [slot, entry] : transaction_.scan(Range::under(keys_.slots()))) {
      if (is_due(entry.value["due"].as<std::optional<Time>>()) && try_slot(slot)) return true;
      occupied.push_back(slot);
    }
    for (int number = 0; number < plan_.options().concurrency; ++number) {
      if (const auto slot = keys_.slot(number); !has(occupied, slot) && try_slot(slot)) return true;
    }
    return false;
  }

  bool is_due(std::optional<Time> due) {
    if (due <= transaction_.now()) return true;
    next_due_ = earliest(next_due_, due);
    return false;
  }

  void sync() {
    transaction_.sync();
    if (ended_) report(transaction_.world(), workflow_, *ended_);
    ended_.reset();
  }

  /// False if nothing is due.
  bool run_next() {
    next_due_.reset();
    transaction_.expire_in(2 * Transaction::usual_patience);
    transaction_.hold(keys_.scope());
    gate_is_open_ = read_gate(transaction_, workflow_) == Gate::open;
    const auto occupant = transaction_.get(slot_);
    const bool was_interrupted = occupant.exists() && !occupant.contains("due");
    const auto id = gate_is_open_ ? next_run(occupant) : std::nullopt;
    if (!id) {
      transaction_.release(keys_.scope());
      return false;
    }
    run_id_ = *id;
    WorkflowRun run(transaction_, workflow_, plan_, slot_, RunRecord::load(transaction_, keys_, run_id_));
    if (!start(run, was_interrupted)) return false;
    sync();
    claimed_();
    run.drive(keep_going_);
    transaction_.release(Keys::quarantine());
    ended_ = std::move(run).outcome();
    return plan_.options().concurrency >
           parse_integer<int>(split_once(std::string_view(slot_).substr(keys_.slots().size()), '/').first);
  }

  /// Takes from the queue the run that this slot should have, unless it has one.
  std::optional<std::string> next_run(const Value& occupant) {
    if (occupant.exists()) {
      throttled_ = !is_due(occupant["due"].as<std::optional<Time>>());
      return throttled_ ? std::nullopt : std::optional(occupant["run"].str());
    }
    auto key = transaction_.first_key(Range::under(keys_.timed()));
    if (key && !is_due(Time(Duration(parse_integer<Duration::rep>(
                                         split_once(std::string_view(*key).substr(keys_.timed().size()), '/').first)
                                         .value_or(0))))) {
      key.reset();
    }
    if (!key) {
      key = transaction_.first_key(Range::under(keys_.ready()));
      throttled_ = key && !passes_throttle(Keys::tail(*key));
    }
    if (!key || throttled_) return std::nullopt;
    transaction_.remove(*key);
    return std::string(Keys::tail(*key));
  }

  /// Counts a run's start against the throttle. A run that only goes on has been counted already.
  bool passes_throttle(std::string_view id) {
    const auto& throttle = plan_.options().throttle;
    if (!throttle || RunRecord::load(transaction_, keys_, id).status != RunStatus::queued) return true;
    const auto now = transaction_.now();
    const auto window = transaction_.get(keys_.throttle());
    const auto opened = window["opened"].value_or(now);
    const bool is_current = opened <= now && now < opened + throttle->per;
    const auto started = is_current ? window["started"].value_or(0) : 0;
    if (started >= throttle->limit) return is_due(opened + throttle->per);
    transaction_.put(keys_.throttle(), {{"opened", is_current ? opened : now}, {"started", started + 1}});
    return true;
  }

  /// Commits the claim. False if the run has to wait for its turn in quarantine.
  bool start(WorkflowRun& run, bool was_interrupted) {
    auto& record = run.record();
    const auto crashes = record.crashes + (was_interrupted ? 1 : 0);
    const bool is_stuck = was_interrupted && std::exchange(holder_was_stuck_, false);
    // Runs that a crash keeps taking along go one at a time, so that only the one that causes it is failed.
    const bool waits =
        crashes >= suspect_after_crashes && !is_stuck && transaction_.try_hold(Keys::quarantine()) == Held::no;
    if (waits) {
      transaction_.take_changes();
      transaction_.release(keys_.scope());
      throttled_ = !is_due(transaction_.now() + std::chrono::milliseconds(100));
      return false;
    }
    record.crashes = crashes;
    transaction_.put(slot_, {{"run", record.id}});
    if (record.is_paused()) run.wake();
    if (is_stuck) {
      run.fail(std::make_exception_ptr(
          Timeout(cat("step \"", record.place.step, "\" is stuck past its timeout; raise StepOptions::timeout"))));
    } else if (crashes >= most_crashes) {
      run.fail(std::make_exception_ptr(
          Error(cat("the process stopped ", crashes, " times while this run was at the same step"))));
    }
    if (!record.has_ended()) {
      record.status = RunStatus::running;
      record.due.reset();
      record.save(transaction_, keys_);
    }
    transaction_.commit();
    transaction_.release(keys_.scope());
    return true;
  }

  /// This worker has lost its slot. Unless another has dealt with the run by now, a new transaction fails it.
  void give_up_on_overrun(const std::exception_ptr& overrun) {
    Transaction transaction(transaction_.world());
    if (transaction.try_hold(slot_) == Held::no || transaction.get(slot_)["run"] != run_id_) return;
    WorkflowRun run(transaction, workflow_, plan_, slot_, RunRecord::load(transaction, keys_, run_id_));
    run.fail(overrun);
    transaction.finish(slot_);
    if (const auto outcome = std::move(run).outcome()) report(transaction.world(), workflow_, *outcome);
  }

  const Deployment& workflow_;
  const Plan& plan_;
  Keys keys_;
  std::function<bool()> keep_going_;
  std::function<void()> claimed_;
  Transaction transaction_;
  std::string slot_;
  std::string run_id_;
  bool holder_was_stuck_ = false;
  bool gate_is_open_ = false;
  bool throttled_ = false;  ///< What is ready has to wait until `next_due_`.
  std::optional<Time> next_due_;
  std::optional<Outcome> ended_;  ///< The last run, until its end is durable.
};

}  // namespace runnel::detail
